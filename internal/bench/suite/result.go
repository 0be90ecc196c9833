package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A figure is the value to hold against a target, and what that came from.
type figure struct {
	Value    float64  `json:"value"`
	RabbitMQ float64  `json:"rabbitmq,omitzero"` // its value in the same run
	Details  []detail `json:"details,omitzero"`
	Note     string   `json:"-"` // for whoever watches the run
}

// A detail is a cell of a table, under the heading that is its label.
type detail struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

func figureOf(value float64, details ...detail) figure { return figure{Value: value, Details: details} }

func (f *figure) add(label, text string) { f.Details = append(f.Details, detail{label, text}) }

func (f figure) summary() string {
	var parts []string
	for _, d := range f.Details {
		parts = append(parts, d.Label+": "+d.Text)
	}
	if f.Note != "" {
		parts = append(parts, f.Note)
	}
	return strings.Join(parts, "; ")
}

// A verdict is what became of a row. One without a target has none.
type verdict string

const (
	met        verdict = "met"
	missed     verdict = "missed"
	skipped    verdict = "skipped"
	failed     verdict = "FAILED"
	unmeasured verdict = "not measured"
)

// A result is what is kept of a row.
type result struct {
	figure
	Mishap     verdict `json:"mishap,omitzero"` // why there is no value
	Conditions string  `json:"conditions"`
}

func (r result) text(t target) string {
	if r.Mishap != "" {
		return ""
	}
	return t.format(r.Value)
}

func (r result) verdict(t target) verdict {
	switch {
	case r.Mishap != "" || t.relation == free:
		return r.Mishap
	case t.metBy(r.Value):
		return met
	}
	return missed
}

// results are the latest of each row, in a file that outlasts a run.
type results struct {
	file  string
	byRow map[string]result
}

func loadResults(file string) (*results, error) {
	kept := &results{file, map[string]result{}}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	}
	if err := cmp.Or(err, json.Unmarshal(text, &kept.byRow)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	return kept, nil
}

func (kept *results) get(row string) result {
	r, ok := kept.byRow[row]
	if !ok {
		r.Mishap = unmeasured
	}
	return r
}

func (kept *results) put(row string, r result) error {
	kept.byRow[row] = r
	text, err := json.MarshalIndent(kept.byRow, "", "\t")
	if err != nil {
		return fmt.Errorf("keeping %s: %w", row, err)
	}
	if err := os.MkdirAll(filepath.Dir(kept.file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(kept.file, append(text, '\n'), 0o666)
}
