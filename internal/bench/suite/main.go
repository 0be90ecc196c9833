// Command suite measures a built signalbox binary against the project's targets for
// speed, memory and faults, and prints a row for each. `make bench` runs it.
//
// It keeps each row's latest result in a file, so the rows can be measured in several
// parts. With -page it turns that file into the tables and the chart of a Markdown page.
//
// A missed target is marked, but only a run that fails gives exit status 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	s := suite{broker: &broker{}}
	flag.StringVar(&s.binary, "binary", "bin/signalbox", "the program to measure")
	flag.StringVar(&s.broker.home, "rabbitmq", "interop/rabbitmq", "the `folder` in which scripts/clients.sh has installed RabbitMQ")
	flag.IntVar(&s.runs, "runs", 3, "runs of each row and of its baseline, of which the median counts")
	flag.DurationVar(&s.duration, "duration", time.Second, "time measured in each run; rows about tails and peaks take a multiple")
	pattern := flag.String("rows", "", "a regular `expression` that selects rows by name (default all)")
	large := flag.Bool("large-backlog", false, "add the rows for 2,000,000 stored tasks, which take minutes and 2 GiB of the temporary folder")
	resultsFile := flag.String("results", "bin/bench.json", "the `file` that keeps each row's latest result")
	list := flag.Bool("list", false, "only list the selected rows")
	page := flag.String("page", "", "only write the kept results into the tables of this Markdown `file`, and a chart beside it")
	profiles := flag.String("profiles", "", "only record CPU profiles of the router under a mix of loads, into this `folder`")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return runHelper(ctx, flag.Args())
	case s.runs < 1 || s.duration <= 0:
		return errors.New("-runs and -duration must be positive")
	case *profiles != "":
		return s.recordProfiles(ctx, *profiles)
	}
	kept, err := loadResults(*resultsFile)
	if err != nil {
		return err
	}
	if *page != "" {
		return writePage(*page, allTables(), kept)
	}
	tables, err := selectRows(allTables(), *pattern, *large)
	if err != nil {
		return err
	}
	if *list {
		listRows(os.Stdout, tables)
		return nil
	}
	defer s.broker.stop()
	return s.measure(ctx, tables, kept, os.Stdout)
}
