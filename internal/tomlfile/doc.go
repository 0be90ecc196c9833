// Package tomlfile reads a TOML file into a struct as people really save and
// type it, and reports every mistake with its file, line and key.
//
// A file goes through four steps, each of which adds to one [Report]:
//
//	text.go     bytes in any accepted encoding become UTF-8
//	scan.go     the text is cut into statements, and place.go notes each key's line
//	parse.go    BurntSushi/toml parses it; statements that it refuses are left out
//	decode.go   the values go into the struct, converted by scalar.go
//
// The caller then adds the mistakes that only it can see, by [Key].
//
// # Fields
//
// Every exported field of the struct has a tag, `toml:"name"` or `toml:"name,option"`,
// with the name in lower case. In the file, a name may have any letter case
// and "-" for "_".
//
//	Field                      In the file
//	struct                     a table
//	embedded struct, untagged  more keys of the table that it is in
//	slice                      an array, or one element alone
//	map with string keys       a table whose keys are the user's own
//	pointer                    what it points to; nil if absent
//	string                     a string; with the option "numeric", also a whole number
//	bool                       true or false
//	int, int64                 a whole number; with the option "size", also "16MiB"
//	time.Duration              "1.5s", or 0; with the option "milliseconds", also a whole number of them
//
// A string with the option "path" is a file's or a folder's, which starts at the
// document's folder unless it is absolute.
//
// No error quotes the value of a string with the option "secret", nor that of
// an unknown key, which may be a secret's key misspelled. The tag `mistaken`
// lists words that people write for a field's name, and the tag `advice` is a
// sentence for those who do.
//
// In any string value, ${NAME} is replaced by that environment variable and
// $${ stands for ${. So that a variable can supply them, numbers and booleans
// may be written as strings.
package tomlfile
