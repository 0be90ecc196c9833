package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// A suite holds what all rows share.
type suite struct {
	binary   string
	runs     int
	duration time.Duration
	broker   *broker
}

// measure prints and keeps each row as soon as it is measured. One that fails does not stop the rest.
func (s suite) measure(ctx context.Context, tables []table, kept *results, out io.Writer) error {
	const format = "%-26s %11s %12s  %-7s  %s\n"
	conditions, start := s.conditions(), time.Now()
	fmt.Fprintln(out, conditions)
	var failures []error
	for _, t := range tables {
		fmt.Fprintf(out, "\n"+format, strings.ToUpper(t.name), strings.ToUpper(t.result), "TARGET", "VERDICT", "DETAILS")
		for _, r := range t.rows {
			f, err := r.measure(ctx, s)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			got := result{figure: f, Conditions: conditions}
			switch {
			case errors.Is(err, errSkipped):
				got.Mishap, got.Note = skipped, err.Error()
			case err != nil:
				got = result{Mishap: failed, Conditions: conditions}
				failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
			}
			fmt.Fprintf(out, format, r.name, got.text(r.target), r.target, got.verdict(r.target), got.summary())
			if err := kept.put(r.name, got); err != nil {
				return err
			}
		}
	}
	fmt.Fprintf(out, "\nThat took %v.\n", time.Since(start).Round(time.Second))
	return errors.Join(failures...)
}

func (s suite) conditions() string {
	return fmt.Sprintf("%s/%s with %d CPUs, %s and commit %s, in runs of %v, %d to a median",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), commitOf(s.binary), s.duration, s.runs)
}

// commitOf keeps the results of different builds apart.
func commitOf(binary string) string {
	if info, err := buildinfo.ReadFile(binary); err == nil {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%.7s", setting.Value)
			}
		}
	}
	return "unknown"
}

// load returns the default load for the suite's duration, as changed by the adjustments.
func (s suite) load(adjustments ...adjustment) bench.Load {
	load := bench.DefaultLoad()
	load.Duration = s.duration
	for _, adjust := range adjustments {
		adjust(&load)
	}
	return load
}

// inTurns tries each variant once in each run, so that all meet the same noise. It returns the figures of each variant.
func inTurns[V comparable, F any](s suite, variants []V, try func(variant V, run int) (F, error)) (map[V][]F, error) {
	figures := map[V][]F{}
	for run := range s.runs {
		for _, v := range variants {
			f, err := try(v, run)
			if err != nil {
				return nil, fmt.Errorf("with %v: %w", v, err)
			}
			figures[v] = append(figures[v], f)
		}
	}
	return figures, nil
}

// eachRun returns a figure from each run, each with a fleet of its own.
func eachRun[F any](s suite, try func(*fleet) (F, error)) ([]F, error) {
	figures := make([]F, s.runs)
	for i := range figures {
		var err error
		if figures[i], err = withFleet(s, try); err != nil {
			return nil, err
		}
	}
	return figures, nil
}
