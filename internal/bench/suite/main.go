// Command suite measures a built signalbox binary against the project's targets for
// speed, memory and faults, and prints a row for each. `make bench` runs it.
//
// A missed target is marked, but only a run that fails gives exit status 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A suite holds the settings that all rows share.
type suite struct {
	binary   string
	runs     int
	duration time.Duration
}

func main() {
	var s suite
	flag.StringVar(&s.binary, "binary", "bin/signalbox", "the program to measure")
	flag.IntVar(&s.runs, "runs", 3, "runs of each row and of its baseline, of which the median counts")
	flag.DurationVar(&s.duration, "duration", 1500*time.Millisecond, "time measured in each run; uneven workers get three times as long")
	pattern := flag.String("rows", "", "a regular expression that selects rows by name (default all)")
	list := flag.Bool("list", false, "list the selected rows, and measure nothing")
	flag.Func(countFlag, "print how many addresses the router at this `host:port` lists; a row runs this", countAddresses)
	flag.Parse()

	rows, err := selectRows(allRows(), *pattern)
	if err == nil && (flag.NArg() > 0 || s.runs < 1 || s.duration <= 0) {
		err = errors.New("there are no arguments, and -runs and -duration must be positive")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(2)
	}
	if *list {
		for _, r := range rows {
			fmt.Printf("%-20s %s\n", r.name, r.about)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = s.run(ctx, rows, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func selectRows(rows []row, pattern string) ([]row, error) {
	selector, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !selector.MatchString(r.name) })
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row matches %q; -list names them", pattern)
	}
	return rows, nil
}

// run prints each row as soon as it is measured. One that fails does not stop the rest.
func (s suite) run(ctx context.Context, rows []row, out io.Writer) error {
	const format = "%-20s %14s %22s %10s %14s  %s\n"
	fmt.Fprintf(out, "%s/%s, %d CPUs; medians of %d runs of %v\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.runs, s.duration)
	fmt.Fprintf(out, format, "ROW", "SIGNALBOX", "BASELINE", "RESULT", "TARGET", "VERDICT")
	var failures []error
	for _, r := range rows {
		f, err := r.measure(ctx, s)
		var result, verdict string
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errors.ErrUnsupported):
			verdict = "skipped on this system"
		case err != nil:
			verdict = "FAILED"
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		case r.target.isNone():
			result, verdict = r.target.format(f.value), "-"
		case r.target.metBy(f.value):
			result, verdict = r.target.format(f.value), "met"
		default:
			result, verdict = r.target.format(f.value), "MISSED"
		}
		fmt.Fprintf(out, format, r.name, f.measured, f.baseline, result, r.target, verdict)
	}
	return errors.Join(failures...)
}
