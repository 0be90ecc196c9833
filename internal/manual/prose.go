package manual

import (
	"regexp"
	"strings"
)

// A Row holds the cells of a table's row, by their columns' headings.
type Row map[string]string

// Rows returns the rows of those tables in prose that have a column with that heading.
func Rows(prose, column string) (rows []Row) {
	var headings []string
	for line := range strings.Lines(prose) {
		cells := cellsOf(strings.TrimSpace(line))
		if cells == nil || headings == nil {
			headings = cells
			continue
		}
		row := Row{}
		for i, cell := range cells[:min(len(cells), len(headings))] {
			row[headings[i]] = cell
		}
		if cell, found := row[column]; found && cell != "---" {
			rows = append(rows, row)
		}
	}
	return rows
}

// Names returns all that is set as code in the columns with that heading.
func Names(prose, column string) (names []string) {
	for _, row := range Rows(prose, column) {
		names = append(names, Code(row[column])...)
	}
	return names
}

var cell = regexp.MustCompile(`((?:\\\||[^|])*)\|`)

func cellsOf(line string) (cells []string) {
	if rest, isRow := strings.CutPrefix(line, "|"); isRow {
		for _, match := range cell.FindAllStringSubmatch(rest, -1) {
			cells = append(cells, strings.TrimSpace(match[1]))
		}
	}
	return cells
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// Code returns all that is set as code in prose.
func Code(prose string) (spans []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(prose, -1) {
		spans = append(spans, strings.ReplaceAll(match[1], "\n", " "))
	}
	return spans
}

var link = regexp.MustCompile(`\]\(([^)]*)\)`)

// Links returns the targets of the links and images in prose.
func Links(prose string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose, ""), -1) {
		targets = append(targets, match[1])
	}
	return targets
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

// Anchor returns the fragment that GitHub gives the section's heading.
func (s *Section) Anchor() string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(s.Heading), ""), " ", "-")
}
