package tomlfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize is the size of the largest file that is read.
const MaxSize = 16 << 20

// ReadFile returns the contents of a file or pipe. It stops just past
// [MaxSize], which is enough for [Decode] to refuse them.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, &os.PathError{Op: "read", Path: path, Err: errors.New("is a folder; name the file in it")}
	}
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// Text returns the text of a file that is not TOML, in any encoding that
// [Decode] accepts, or false if it is not text.
func Text(data []byte) (text string, ok bool) {
	text, err := DecodeText(data)
	return text, err == nil
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// DecodeText returns a file's text in UTF-8, with no byte-order mark and with
// lines that end in "\n". On failure, text is what could be read before the mistake.
func DecodeText(data []byte) (text string, err error) {
	switch {
	case len(data) > MaxSize:
		return "", fmt.Errorf("the file is larger than the limit of %s", FormatSize(MaxSize))
	case len(data) >= 4 && (data[0]|data[1] == 0 || data[2]|data[3] == 0):
		return "", errors.New("the file is UTF-32 or is not text; save it as UTF-8")
	// Without a byte-order mark, UTF-16 shows by its first character, which is ASCII.
	case bytes.HasPrefix(data, []byte("\xff\xfe")), len(data) >= 2 && data[1] == 0:
		text, err = decodeUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")), len(data) >= 2 && data[0] == 0:
		text, err = decodeUTF16(data, binary.BigEndian)
	default:
		text, err = decodeUTF8(data)
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		text, err = before, errors.New("a zero byte: the file is not text, or is partly UTF-16; save it as UTF-8")
	}
	return newlines.Replace(strings.TrimLeft(text, "\ufeff")), err
}

func decodeUTF8(data []byte) (string, error) {
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError && size == 1 {
			return string(data[:i]), fmt.Errorf(
				"byte 0x%02X is not UTF-8: the file has another encoding, such as Windows-1252; save it as UTF-8", data[i])
		}
		i += size
	}
	return string(data), nil
}

// decodeUTF16 refuses damage, which the library decoders would silently turn into U+FFFD.
func decodeUTF16(data []byte, order binary.ByteOrder) (string, error) {
	var text strings.Builder
	for len(data) >= 2 {
		r, size := rune(order.Uint16(data)), 2
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r, size = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))), 4; r == utf8.RuneError {
				break
			}
		}
		text.WriteRune(r)
		data = data[size:]
	}
	if len(data) > 0 {
		return text.String(), errors.New("the file starts as UTF-16 but is damaged here; save it as UTF-8")
	}
	return text.String(), nil
}
