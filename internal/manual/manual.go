// Package manual reads the README and the pages under docs/, so that tests can hold them against the code.
// It knows only the Markdown that those pages use.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Page is one file of the manual.
type Page struct {
	Path     string // from the module's root, with slashes
	Sections []*Section
}

// A Section runs from its heading to the next one of any level.
type Section struct {
	Heading string
	Parent  *Section // nil under the page's title
	Prose   string   // all but the blocks
	Blocks  []Block
	level   int
}

// A Block is a fenced example.
type Block struct {
	Language, Text string
	Place          string // its file and line
}

// Root returns the module's folder.
func Root(tb testing.TB) string {
	tb.Helper()
	folder, err := os.Getwd()
	require.NoError(tb, err)
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	tb.Fatal("the test does not run inside the module")
	return ""
}

// File returns the text of a file of the module, with LF for line ends.
func File(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(Root(tb), path))
	require.NoError(tb, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Pages returns the whole manual.
func Pages(tb testing.TB) []Page {
	tb.Helper()
	files, err := filepath.Glob(filepath.Join(Root(tb), "docs", "*.md"))
	require.NoError(tb, err)
	require.NotEmpty(tb, files)
	pages := []Page{Read(tb, "README.md")}
	for _, file := range files {
		pages = append(pages, Read(tb, "docs/"+filepath.Base(file)))
	}
	return pages
}

// Blocks returns the whole manual's blocks in one language. There must be some.
func Blocks(tb testing.TB, language string) (blocks []Block) {
	tb.Helper()
	for _, page := range Pages(tb) {
		for _, section := range page.Sections {
			blocks = append(blocks, section.BlocksIn(language)...)
		}
	}
	require.NotEmpty(tb, blocks, "the manual's blocks of %s", language)
	return blocks
}

var (
	headingLine = regexp.MustCompile(`^(#+) (.*)`)
	fenceLine   = regexp.MustCompile("^( *)```(\\w*)")
)

// Read returns the page at a path from the module's root.
func Read(tb testing.TB, path string) Page {
	tb.Helper()
	page, lines := Page{Path: path}, strings.SplitAfter(File(tb, path), "\n")
	require.Regexp(tb, "^# ", lines[0], "the title of %s", path)
	var section *Section
	for i := 0; i < len(lines); i++ {
		if heading := headingLine.FindStringSubmatch(lines[i]); heading != nil {
			section = section.followedBy(heading[2], len(heading[1]))
			page.Sections = append(page.Sections, section)
		} else if fence := fenceLine.FindStringSubmatch(lines[i]); fence != nil {
			block := Block{Language: fence[2], Place: fmt.Sprintf("%s:%d", path, i+1)}
			for i++; i < len(lines) && !fenceLine.MatchString(lines[i]); i++ {
				block.Text += strings.TrimPrefix(lines[i], fence[1])
			}
			require.Less(tb, i, len(lines), "the block at %s has no end", block.Place)
			section.Blocks = append(section.Blocks, block)
		} else {
			section.Prose += lines[i]
		}
	}
	return page
}

func (s *Section) followedBy(heading string, level int) *Section {
	parent := s
	for parent != nil && parent.level >= level {
		parent = parent.Parent
	}
	return &Section{Heading: heading, Parent: parent, level: level}
}

// Section returns the section with that heading.
func (p Page) Section(tb testing.TB, heading string) *Section {
	tb.Helper()
	for _, section := range p.Sections {
		if section.Heading == heading {
			return section
		}
	}
	tb.Fatalf("%s has no heading %q", p.Path, heading)
	return nil
}

// Prose returns the page without its blocks.
func (p Page) Prose() string {
	var text strings.Builder
	for _, section := range p.Sections {
		text.WriteString(section.Heading + "\n" + section.Prose)
	}
	return text.String()
}

// BlocksIn returns the section's blocks in one language.
func (s *Section) BlocksIn(language string) (blocks []Block) {
	for _, block := range s.Blocks {
		if block.Language == language {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// Example returns the text of the section's only block in one language.
func (s *Section) Example(tb testing.TB, language string) string {
	tb.Helper()
	blocks := s.BlocksIn(language)
	require.Len(tb, blocks, 1, "the blocks of %s under %q", language, s.Heading)
	return blocks[0].Text
}
