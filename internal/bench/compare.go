package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// A Comparison sets a server's median figures beside the relay's.
type Comparison struct {
	Runs   int     `json:"runs"`
	Server Result  `json:"server"`
	Relay  Result  `json:"relay"`
	Share  float64 `json:"share_of_relay"` // the server's rate over the relay's
}

// Compare measures server and the relay in turns, so that both meet the same noise.
// It calls progress, unless that is nil, after each pair of runs.
func Compare(ctx context.Context, server Server, relay RelayCommand, load Load, runs int,
	progress func(run int, server, relay Result),
) (Comparison, error) {
	if runs < 1 {
		return Comparison{}, fmt.Errorf("runs must be at least 1, not %d", runs)
	}
	var ofServer, ofRelay []Result
	for i := range runs {
		s, err := Measure(ctx, server, load)
		if err != nil {
			return Comparison{}, err
		}
		r, err := relay.Measure(ctx, load)
		if err != nil {
			return Comparison{}, fmt.Errorf("measuring the relay: %w", err)
		}
		ofServer, ofRelay = append(ofServer, s), append(ofRelay, r)
		if progress != nil {
			progress(i+1, s, r)
		}
	}
	c := Comparison{Runs: runs, Server: Medians(ofServer), Relay: Medians(ofRelay)}
	c.Share = c.Server.Rate / c.Relay.Rate
	return c, nil
}

// FormatRate rounds a rate to whole messages, with commas between the thousands.
func FormatRate(rate float64) string { return humanize.Comma(int64(math.Round(rate))) }

// WriteTable writes c for people to read.
func (c Comparison) WriteTable(w io.Writer) error {
	figure := func(value float64, decimals int) string {
		if value == 0 {
			return "-"
		}
		return strconv.FormatFloat(value, 'f', decimals, 64)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tMESSAGES/S\tOF RELAY\tP50 µs\tP99 µs\tCPU µs/MESSAGE\tPEAK MiB")
	row := func(name string, r Result) {
		fmt.Fprintf(table, "%s\t%s\t%.1f%%\t%s\t%s\t%s\t%s\n", name, FormatRate(r.Rate), 100*r.Rate/c.Relay.Rate,
			figure(r.P50Micros, 1), figure(r.P99Micros, 1), figure(r.CPUMicros, 3), figure(r.PeakRSSMiB, 1))
	}
	row("server", c.Server)
	row("relay", c.Relay)
	return table.Flush()
}
