// Package docs has no code. Its tests keep the pages beside them true to the router.
package docs

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/manual"
)

func TestLinksResolve(t *testing.T) {
	pages, places := manual.Pages(t), map[string]bool{}
	for _, page := range pages {
		for _, section := range page.Sections {
			places[page.Path+"#"+section.Anchor()] = true
		}
	}
	for _, page := range pages {
		for _, link := range manual.Links(page.Prose()) {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, anchored := strings.Cut(link, "#")
			target := page.Path
			if file != "" {
				target = path.Join(path.Dir(page.Path), file)
			}
			_, err := os.Stat(filepath.Join(manual.Root(t), target))
			assert.NoError(t, err, "%s links to %s", page.Path, link)
			assert.True(t, !anchored || places[target+"#"+anchor], "%s links to %s, which is no heading", page.Path, link)
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := manual.Pages(t)
	listed := manual.Links(pages[0].Section(t, "Documentation").Prose)
	for _, page := range pages[1:] {
		assert.Contains(t, listed, page.Path)
	}
}

// Any other block would escape the tests.
func TestExamplesNameTheirLanguage(t *testing.T) {
	for _, block := range manual.Blocks(t, "") {
		assert.NotRegexp(t, `(?m)^(\$ |signalbox |\[\S+\]$|package )`, block.Text, block.Place)
	}
}

func TestTargetsOfMakeExist(t *testing.T) {
	targets := matches(`^([a-z-]+):`, strings.Split(manual.File(t, "Makefile"), "\n"))
	call := regexp.MustCompile("(?m)(?:^|`)make((?: [a-z][a-z-]*)+)(?:$|`| [A-Z])")
	for _, page := range manual.Pages(t) {
		for _, match := range call.FindAllStringSubmatch(manual.File(t, page.Path), -1) {
			for target := range strings.FieldsSeq(match[1]) {
				assert.Contains(t, targets, target, page.Path)
			}
		}
	}
}
