package router

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file has the keys that name other files.

// anchorPaths makes relative paths start at a folder.
func (c *Config) anchorPaths(folder string) {
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	anchor := func(paths ...*string) {
		for _, p := range paths {
			if *p != "" && !filepath.IsAbs(*p) {
				*p = filepath.Join(folder, *p)
			}
		}
	}
	anchor(&c.Router.DataDir, &c.Log.File)
	for _, l := range c.Listeners {
		if l.HTTP != nil {
			anchor(&l.HTTP.Root)
		}
	}
	if c.Mesh != nil {
		anchor(&c.Mesh.SecretFile, &c.Mesh.EdgeSecretFile)
	}
	for name, t := range c.TLS {
		anchor(&t.CertFile, &t.KeyFile, &t.CAFile)
		c.TLS[name] = t
	}
}

// absolutePath returns a path that means the same wherever it is read back.
func absolutePath(s setting, name string) string {
	if !given(s, name) {
		return ""
	}
	switch absolute, err := filepath.Abs(name); {
	case name == "":
		s.errorf("is empty; give a path, or leave the key out")
	case err != nil:
		s.errorf("%v", err)
	case !utf8.ValidString(absolute):
		s.errorf("%s is not valid UTF-8", spell.Quote(absolute))
	default:
		return absolute
	}
	return ""
}

// resolveFolder accepts a folder that does not exist yet.
func resolveFolder(s setting, name string) string {
	path := absolutePath(s, name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s.errorf("%s is a file; name a folder", strconv.Quote(path))
	}
	return path
}

// reportFile blames the key of the table s that names an unusable file.
func reportFile(s setting, err error) {
	if bad, ok := errors.AsType[*admission.FileError](err); ok {
		s.field(bad.Key).errorf("%v", bad)
	}
}

func resolveTLS(s setting, tables map[string]TLSConfig) map[string]TLSConfig {
	if len(tables) == 0 {
		return nil
	}
	effective := make(map[string]TLSConfig, len(tables))
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if name == "" || !utf8.ValidString(name) {
			s.field(name).errorf("needs a name in UTF-8, as in [tls.mesh]")
		}
		effective[name] = tables[name].resolve(s.field(name))
	}
	return effective
}

func (t TLSConfig) resolve(s setting) TLSConfig {
	cert, key, ca := s.field("cert_file"), s.field("key_file"), s.field("ca_file")
	effective := TLSConfig{CertFile: absolutePath(cert, t.CertFile), KeyFile: absolutePath(key, t.KeyFile), CAFile: absolutePath(ca, t.CAFile)}
	switch {
	case s.failed(), cert.failed(), key.failed(), ca.failed():
	case t.CertFile == "":
		cert.errorf("must be set")
	case t.KeyFile == "":
		key.errorf("must be set; it may name the same file as cert_file")
	default:
		reportFile(s, effective.files().Check())
	}
	return effective
}

func (t TLSConfig) files() admission.TLSFiles {
	return admission.TLSFiles{Cert: t.CertFile, Key: t.KeyFile, CA: t.CAFile}
}

// resolveTLSName checks the name of a table among the effective ones. needs lists the keys that a new one would.
func resolveTLSName(s setting, name string, tables map[string]TLSConfig, needs string) string {
	if !given(s, name) {
		return ""
	}
	all := s.root().field("tls")
	switch _, ok := tables[name]; {
	case ok, all.failed(), all.field(name).failed():
	case len(tables) == 0:
		s.errorf("there is no table [tls.NAME] called %s; add one with %s", spell.Quote(name), needs)
	default:
		s.errorf("there is no table [tls.NAME] called %s; %s", spell.Quote(name), spell.Hint(name, slices.Sorted(maps.Keys(tables))))
	}
	return name
}

func resolveMeshTLS(s setting, name string, tables map[string]TLSConfig) string {
	name = resolveTLSName(s, name, tables, "cert_file, key_file and ca_file")
	at := s.root().field("tls").field(name)
	if table, ok := tables[name]; ok && name != "" && table.CAFile == "" && !at.failed() {
		at.field("ca_file").errorf("must be set, since the mesh verifies other routers against it")
	}
	return name
}
