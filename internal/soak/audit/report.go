package audit

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// A Breach is a kind of violation.
type Breach string

// The kinds of violation.
const (
	Lost         Breach = "lost"
	Unsettled    Breach = "unsettled"
	Disordered   Breach = "out of order"
	Repeated     Breach = "repeated"
	Corrupt      Breach = "corrupt"
	FalseOutcome Breach = "false outcome"
	Unexplained  Breach = "unexplained failure"
	Stuck        Breach = "no progress"
	Leak         Breach = "leak"
	RouterFailed Breach = "router failed"
	Vacuous      Breach = "proves nothing"
)

// examples is how many violations of each kind are printed.
const examples = 10

// A Report is what a run's records show.
type Report struct {
	Seed       uint64
	Streams    []Tally
	Faults     map[FaultKind]int
	Rests      []Rest
	Violations map[Breach][]string
}

// A Tally counts what became of a stream's messages.
type Tally struct {
	Stream      string
	Sent        int
	Undisturbed int // had no fault to excuse anything
	Accepted    int
	InDoubt     int // or the link ended before the outcome
	Undelivered int
	Delivered   int // copies and attempts
	Repeats     int // deliveries of what a consumer had finished
}

func (t *Tally) add(u Tally) {
	t.Sent += u.Sent
	t.Undisturbed += u.Undisturbed
	t.Accepted += u.Accepted
	t.InDoubt += u.InDoubt
	t.Undelivered += u.Undelivered
	t.Delivered += u.Delivered
	t.Repeats += u.Repeats
}

func (r *Report) violate(kind Breach, format string, args ...any) {
	if r.Violations == nil {
		r.Violations = map[Breach][]string{}
	}
	r.Violations[kind] = append(r.Violations[kind], fmt.Sprintf(format, args...))
}

// Passed reports whether every promise was kept.
func (r *Report) Passed() bool { return len(r.Violations) == 0 }

// Print writes the summary, and the first violations of each kind.
func (r *Report) Print(w io.Writer) {
	r.printStreams(w)
	fmt.Fprint(w, "\nfaults:")
	for _, kind := range injected {
		fmt.Fprintf(w, " %d %s,", r.Faults[kind], kind)
	}
	fmt.Fprintf(w, " and %d stalls of the machine\n\n", r.Faults[Stall])
	r.printRests(w)
	for _, kind := range slices.Sorted(maps.Keys(r.Violations)) {
		all := r.Violations[kind]
		fmt.Fprintf(w, "\n%s: %d\n", kind, len(all))
		for _, text := range all[:min(len(all), examples)] {
			fmt.Fprintf(w, "  %s\n", text)
		}
	}
	verdict := "FAIL"
	if r.Passed() {
		verdict = "PASS"
	}
	fmt.Fprintf(w, "\n%s (seed %d)\n", verdict, r.Seed)
}

func (r *Report) printStreams(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "STREAM\tSENT\tUNDISTURBED\tACCEPTED\tIN DOUBT\tUNDELIVERED\tDELIVERIES\tREPEATS")
	total := Tally{Stream: "all"}
	for _, t := range r.Streams {
		total.add(t)
	}
	for _, t := range append(slices.Clip(r.Streams), total) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", t.Stream, t.Sent, t.Undisturbed, t.Accepted, t.InDoubt, t.Undelivered, t.Delivered, t.Repeats)
	}
}

// printRests has a row for each router, and in each cell a figure for each rest.
func (r *Report) printRests(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "AT EACH REST\tHEAP MiB\tCACHES MiB\tRESIDENT MiB\tGOROUTINES\tLAST STARTED")
	byRouter := map[string][]Sample{}
	for _, rest := range r.Rests {
		for _, s := range rest.Samples {
			byRouter[s.Router] = append(byRouter[s.Router], s)
		}
	}
	for _, router := range slices.Sorted(maps.Keys(byRouter)) {
		var heap, cached, resident, goroutines string
		samples := byRouter[router]
		for _, s := range samples {
			heap += fmt.Sprintf("%.1f ", float64(s.Heap)/(1<<20))
			cached += fmt.Sprintf("%d ", s.Cached>>20)
			resident += fmt.Sprintf("%d ", s.Resident>>20)
			goroutines += fmt.Sprintf("%d ", s.Goroutines)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.0f s\n", router, heap, cached, resident, goroutines, samples[len(samples)-1].Started.Seconds())
	}
}
