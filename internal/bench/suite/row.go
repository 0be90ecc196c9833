package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// A table is rows whose figures can be read side by side.
type table struct {
	name            string // marks its place in a page
	subject, result string // the headings of the rows' titles, and of their values
	rows            []row
}

// A row is one target, and the way to measure it.
type row struct {
	name    string
	title   string // in Markdown
	target  target
	measure measurement
}

// A measurement starts the routers that it needs, and stops them again.
type measurement func(context.Context, suite) (figure, error)

// errSkipped marks the error of a measurement that cannot be made here.
var errSkipped = errors.New("skipped")

// needUsage skips a measurement of CPU time or memory on a system that does not tell them.
func needUsage() error {
	if !bench.UsageKnown() {
		return fmt.Errorf("%w: this system has no /proc", errSkipped)
	}
	return nil
}

// selectRows keeps the rows whose names match, and the tables that then have any.
func selectRows(tables []table, pattern string, largeBacklog bool) ([]table, error) {
	selector, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	for i, t := range tables {
		tables[i].rows = slices.DeleteFunc(t.rows, func(r row) bool {
			return !selector.MatchString(r.name) || t.name == largeBacklogTable && !largeBacklog
		})
	}
	tables = slices.DeleteFunc(tables, func(t table) bool { return len(t.rows) == 0 })
	if len(tables) == 0 {
		return nil, fmt.Errorf("no row matches %q; -list names them", pattern)
	}
	return tables, nil
}

func listRows(out io.Writer, tables []table) {
	for _, t := range tables {
		for _, r := range t.rows {
			fmt.Fprintf(out, "%-26s %s\n", r.name, r.title)
		}
	}
}
