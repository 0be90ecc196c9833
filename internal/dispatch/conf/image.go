package conf

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/password"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
	"github.com/signalbox-router/signalbox/router"
)

// The variables of Dispatch's container image.
const (
	configVariable    = "QDROUTERD_CONF"
	typeVariable      = "QDROUTERD_CONF_TYPE"
	passwordsVariable = "QDROUTERD_AUTO_CREATE_SASLDB_SOURCE"
	realmVariable     = "APPLICATION_NAME"
)

// An Image is an environment as Dispatch's container image understands it.
type Image struct {
	lookup func(name string) (string, bool)

	// hashes keeps a password's hash the same from one load to the next, since a reload
	// closes the connections of a user whose hash has changed. It is for one load at a time.
	hashes map[login]string
}

type login struct {
	name     string
	password [sha256.Size]byte
}

// ImageFrom takes a function such as [os.LookupEnv].
func ImageFrom(lookup func(name string) (string, bool)) Image {
	return Image{lookup: lookup, hashes: make(map[login]string)}
}

func (m Image) get(name string) string {
	value, _ := m.lookup(name)
	return value
}

// HasConfig reports whether the environment holds or names a configuration.
func (m Image) HasConfig() bool { return strings.TrimSpace(m.get(configVariable)) != "" }

// Translate is [Translate] for that configuration, with its variables expanded.
func (m Image) Translate(options Options) (Result, error) {
	sources, err := m.sources()
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", configVariable, err)
	}
	format := strings.ToLower(m.get(typeVariable))
	if format != "" && format != "json" && format != "conf" {
		return Result{}, fmt.Errorf(`%s is %s; write "json", or leave it unset`, typeVariable, spell.Quote(format))
	}
	var warnings []error
	for i := range sources {
		sources[i].JSON = format == "json"
		warnings = append(warnings, m.expand(&sources[i])...)
	}
	result, err := Translate(options, sources...)
	result.Warnings = slices.Concat(warnings, result.Warnings)
	return result, err
}

func (m Image) sources() ([]Source, error) {
	value := m.get(configVariable)
	if strings.ContainsAny(strings.TrimSpace(value), "{\n") {
		return []Source{{Name: "$" + configVariable, Data: []byte(value)}}, nil
	}
	var sources []Source
	for path := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ':' || r == ',' }) {
		files, err := filesAt(strings.TrimSpace(path))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			data, err := tomlfile.ReadFile(file)
			if err != nil {
				return nil, err
			}
			sources = append(sources, Source{Name: file, Data: data})
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("there is no file in %q", value)
	}
	return sources, nil
}

// filesAt returns a file, or those of a folder by name. It follows links and
// skips hidden names, since that is how Kubernetes lays out a volume.
func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); !strings.HasPrefix(entry.Name(), ".") && (err != nil || !info.IsDir()) {
			files = append(files, file)
		}
	}
	return files, nil
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)

// expand replaces each ${NAME} that is set, and warns of the others. ${user} belongs to vhosts.
func (m Image) expand(s *Source) (warnings []error) {
	text, err := tomlfile.DecodeText(s.Data)
	if err != nil {
		return nil // reading it will say so
	}
	s.Data = nil
	for i, line := range strings.SplitAfter(text, "\n") {
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		s.Data = append(s.Data, variable.ReplaceAllStringFunc(line, func(use string) string {
			value, set := m.lookup(strings.Trim(use, "${}"))
			switch {
			case use == "${user}", isComment:
			case set:
				return value
			default:
				warnings = append(warnings, &tomlfile.Error{File: s.Name, Line: i + 1, Message: use + " stays as it is, since that variable is not set"})
			}
			return use
		})...)
	}
	return warnings
}

// Users returns those of the folder of passwords, if the environment names one.
func (m Image) Users() ([]router.UserConfig, error) {
	folder := m.get(passwordsVariable)
	if folder == "" {
		return nil, nil
	}
	files, err := filesAt(folder)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", passwordsVariable, err)
	}
	users := usersWithoutPasswords()
	for _, file := range files {
		user := unrestrictedUser(filepath.Base(file))
		if realm := m.get(realmVariable); realm != "" && !strings.Contains(user.Name, "@") {
			user.Name += "@" + realm
		}
		if user.PasswordHash, err = m.hash(user.Name, file); err != nil {
			return nil, fmt.Errorf("%s: %q: %w", passwordsVariable, file, err)
		}
		users = append(users, user)
	}
	return users, nil
}

// hash returns the hash of the password in a file.
func (m Image) hash(name, path string) (router.Secret, error) {
	data, err := tomlfile.ReadFile(path)
	if err != nil {
		return "", err
	}
	data = bytes.TrimRight(data, "\r\n")
	key := login{name, sha256.Sum256(data)}
	if m.hashes[key] == "" {
		m.hashes[key], err = password.Hash(data)
	}
	return router.Secret(m.hashes[key]), err
}
