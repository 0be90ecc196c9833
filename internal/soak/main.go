// Command soak runs a mesh of real routers under load and faults, and then has
// package audit check the clients' records. docs/faults.md describes it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

// The losses that can be planted, to see the audit fail.
const (
	plantConsumer = "consumer" // one accepts a message and forgets it
	plantDisk     = "disk"     // a router that is killed loses its ledger
)

type options struct {
	binary   string
	dir      string
	duration time.Duration
	rounds   int
	gap      time.Duration
	rate     float64
	seed     uint64
	plant    string
}

// errFailed follows a report that has said why.
var errFailed = errors.New("failed")

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "bin/signalbox", "the router's `file`")
	flag.StringVar(&o.dir, "dir", "", "a new `folder` for records and logs (default: a temporary one, removed after a pass)")
	flag.DurationVar(&o.duration, "duration", 20*time.Minute, "how long to run")
	flag.IntVar(&o.rounds, "rounds", 4, "how often to let everything settle, and sample the routers")
	flag.DurationVar(&o.gap, "gap", 10*time.Second, "the mean pause between two faults of a family")
	flag.Float64Var(&o.rate, "rate", 1, "a `factor` for the rate of messages")
	flag.Uint64Var(&o.seed, "seed", uint64(rand.Uint32()), "chooses the faults (default: any)")
	flag.StringVar(&o.plant, "plant", "", "plant a `loss`, which must fail the run: "+plantConsumer+" or "+plantDisk)
	checkOnly := flag.String("check", "", "only check the records in this `folder`")
	flag.Parse()

	err := o.validate()
	switch {
	case err != nil:
	case *checkOnly != "":
		err = check(*checkOnly)
	default:
		err = soak(o)
	}
	if err != nil {
		if !errors.Is(err, errFailed) {
			fmt.Fprintln(os.Stderr, "soak:", err)
		}
		os.Exit(1)
	}
}

func (o options) validate() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.rounds < 2:
		return errors.New("-rounds must be at least 2, for samples to compare")
	case o.duration/time.Duration(o.rounds) < 30*time.Second:
		return errors.New("-duration must give each of -rounds at least 30 s")
	case o.gap <= 0 || o.rate <= 0:
		return errors.New("-gap and -rate must be above 0")
	case o.plant != "" && o.plant != plantConsumer && o.plant != plantDisk:
		return fmt.Errorf("-plant must be %s or %s", plantConsumer, plantDisk)
	}
	return nil
}

func check(dir string) error {
	report, err := audit.Check(dir)
	if err != nil {
		return err
	}
	report.Print(os.Stdout)
	if !report.Passed() {
		return errFailed
	}
	return nil
}
