package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A page is Markdown in which the suite owns what stands between two comments:
//
//	<!-- bench:speed -->
//	<!-- /bench -->
//
// The name is that of a table, or "chart" or "conditions".
var ownedPart = regexp.MustCompile(`(?s)<!-- bench:(\S+) -->\n.*?<!-- /bench -->`)

// A part is what the suite has for one such place.
type part struct{ name, markdown string }

func (p part) String() string {
	return fmt.Sprintf("<!-- bench:%s -->\n%s<!-- /bench -->", p.name, p.markdown)
}

// writePage brings a page up to date, and writes the chart beside it. A new page gets every part.
func writePage(file string, tables []table, kept *results) error {
	if len(kept.byRow) == 0 {
		return fmt.Errorf("%s has no results: measure first", kept.file)
	}
	chartFile := strings.TrimSuffix(file, filepath.Ext(file)) + ".svg"
	parts := []part{
		{"conditions", conditionsOf(tables, kept)},
		{"chart", fmt.Sprintf("![%s](%s)\n", chartTitle, filepath.Base(chartFile))},
	}
	var chart string
	for _, t := range tables {
		parts = append(parts, part{t.name, markdownOf(t, kept)})
		if t.name == speedTable {
			chart = chartOf(t, kept)
		}
	}

	page, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		for _, p := range parts {
			page = fmt.Appendf(page, "%v\n\n", p)
		}
	} else if err != nil {
		return err
	}
	filled, err := fill(string(page), parts)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return errors.Join(os.WriteFile(file, []byte(filled), 0o666), os.WriteFile(chartFile, []byte(chart), 0o666))
}

// fill replaces each owned part of a page.
func fill(page string, parts []part) (_ string, err error) {
	if !ownedPart.MatchString(page) {
		return "", fmt.Errorf("no place is marked, as in %q", part{name: speedTable})
	}
	return ownedPart.ReplaceAllStringFunc(page, func(old string) string {
		name := ownedPart.FindStringSubmatch(old)[1]
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		switch {
		case i < 0:
			err = fmt.Errorf("there is no table %q", name)
		case strings.Count(old, "<!-- bench:") > 1:
			err = fmt.Errorf("the place of %q has no end", name)
		default:
			return parts[i].String()
		}
		return old
	}), err
}

// conditionsOf has more than one line only if the parts of a run differed.
func conditionsOf(tables []table, kept *results) (lines string) {
	for _, t := range tables {
		for _, r := range t.rows {
			conditions := kept.get(r.name).Conditions
			if line := "Measured on " + conditions + ".\n"; conditions != "" && !strings.Contains(lines, line) {
				lines += line
			}
		}
	}
	return lines
}

// markdownOf gives a table a column for each label that the details of its rows have.
func markdownOf(t table, kept *results) string {
	var labels []string
	for _, r := range t.rows {
		for _, d := range kept.get(r.name).Details {
			if !slices.Contains(labels, d.Label) {
				labels = append(labels, d.Label)
			}
		}
	}
	var b strings.Builder
	line := func(cells ...string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | ")) }
	line(append([]string{t.subject, t.result, "Target"}, labels...)...)
	b.WriteString(strings.Repeat("|---", 3+len(labels)) + "|\n")
	for _, r := range t.rows {
		got := kept.get(r.name)
		value, goal := got.text(r.target), r.target.String()
		if got.Mishap != "" {
			value = string(got.Mishap)
		} else if goal != "" {
			goal += ", " + string(got.verdict(r.target))
		}
		cells := make([]string, len(labels))
		for _, d := range got.Details {
			cells[slices.Index(labels, d.Label)] = d.Text
		}
		line(append([]string{r.title, value, goal}, cells...)...)
	}
	return b.String()
}
