package main

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/signalbox-router/signalbox/internal/client"
)

// A listing yields entities, or ends with an error.
type listing = iter.Seq2[client.Entity, error]

// A column shows one attribute.
type column struct{ heading, attribute string }

// text words the column's value for people. The end of an attribute's name gives its unit.
func (c column) text(e client.Entity) string {
	value := e.Get(c.attribute)
	n, isNumber := value.(int64)
	switch {
	case value == nil || value == "":
		return "-"
	case value == true:
		return "yes"
	case value == false:
		return "no"
	case isNumber && strings.HasSuffix(c.attribute, "_ms"):
		return (time.Duration(n) * time.Millisecond).Truncate(time.Second).String()
	case isNumber && strings.HasSuffix(c.attribute, "_bytes"):
		return strings.ReplaceAll(humanize.IBytes(uint64(n)), " ", "")
	}
	return client.Escape(fmt.Sprint(value))
}

// aligned lines up the tab-separated cells that fill writes. If fill fails, nothing is printed.
func aligned(out io.Writer, fill func(cells io.Writer) error) error {
	buffered := bufio.NewWriter(out)
	cells := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	if err := fill(cells); err != nil {
		return err
	}
	if err := cells.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeTable prints a line for each entity, under a line of headings.
// It leaves out the columns of optional attributes that no entity has a use for.
func writeTable(out io.Writer, columns []column, optional []string, entities listing) error {
	headings, shown := make([]string, len(columns)), make([]bool, len(columns))
	for i, c := range columns {
		headings[i], shown[i] = strings.ToUpper(c.heading), !slices.Contains(optional, c.attribute)
	}
	lines := [][]string{headings}
	for e, err := range entities {
		if err != nil {
			return err
		}
		line := make([]string, len(columns))
		for i, c := range columns {
			line[i], shown[i] = c.text(e), shown[i] || c.appliesTo(e)
		}
		lines = append(lines, line)
	}
	return aligned(out, func(cells io.Writer) error {
		for _, line := range lines {
			kept := line[:0]
			for i, cell := range line {
				if shown[i] {
					kept = append(kept, cell)
				}
			}
			fmt.Fprintln(cells, strings.Join(kept, "\t"))
		}
		return nil
	})
}

// appliesTo reports whether the column says anything of e. A "no" is not worth
// a column, and an address without queues counts none of their parts.
func (c column) appliesTo(e client.Entity) bool {
	value := e.Get(c.attribute)
	return value != nil && value != false && e.Get("queues") != int64(0)
}

// writeRecords prints a line for each column of each entity, but for optional ones that do not apply.
func writeRecords(out io.Writer, columns []column, optional []string, entities listing) error {
	return aligned(out, func(cells io.Writer) error {
		for e, err := range entities {
			if err != nil {
				return err
			}
			for _, c := range columns {
				if c.appliesTo(e) || !slices.Contains(optional, c.attribute) {
					fmt.Fprintf(cells, "%s\t%s\n", c.heading, c.text(e))
				}
			}
		}
		return nil
	})
}

// An arrayLayout is what comes before the first object of a JSON array, between two, and after the last.
type arrayLayout struct{ first, next, last string }

var (
	objectALine = arrayLayout{"[\n  ", ",\n  ", "\n]\n"}
	arrayALine  = arrayLayout{"[", ",", "]\n"}
)

// writeJSONArray prints objects as the entities come. After an error
// the array stays open, so that no parser takes it for the whole.
func writeJSONArray(out io.Writer, layout arrayLayout, entities listing) error {
	buffered := bufio.NewWriter(out)
	before, end := layout.first, "[]\n"
	var line []byte
	for e, err := range entities {
		if err != nil {
			return err
		}
		if line, err = e.AppendJSON(line[:0]); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(buffered, "%s%s", before, line); err != nil {
			return err
		}
		before, end = layout.next, layout.last
	}
	fmt.Fprint(buffered, end)
	return buffered.Flush()
}

// writeResult prints what a command has done: its summary, or all of it as JSON.
func writeResult[T client.QueueResult | client.ControlResult](out io.Writer, summary string, result T, asJSON bool) (err error) {
	line := []byte(client.Escape(summary))
	if asJSON {
		if line, err = client.JSON(result); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(out, "%s\n", line)
	return err
}
