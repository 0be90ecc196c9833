package dq

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/addr"
	rules "github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// An Adapter is what the command line of a Rendezvous adapter says.
type Adapter struct {
	Address string        // the subject of -SBN
	Queue   string        // the name of -DQ; empty without that command
	Member  MemberOptions // the other values of -DQ, and those of -QO
}

// The commands of the adapter syntax.
const (
	subjectCommand   = "-SBN"
	queueCommand     = "-DQ"
	optionsCommand   = "-QO"
	certifiedCommand = "-CMN"
)

// ParseAdapter reads the command line of a Rendezvous adapter:
//
//	-SBN subject [-DQ name[, scheduler-weight[, heartbeat[, activation]]] [-QO weight[, accept-time[, complete-time[, tasks]]]]]
//
// Times are in milliseconds. Commands come in any order and any letter case,
// and blanks separate values as well as commas. Options that no queue could
// accept are an error, and so is -CMN, which asks for certified messaging.
func ParseAdapter(text string) (Adapter, error) {
	commands, err := splitCommands(text)
	if err != nil {
		return Adapter{}, err
	}
	if err := commands.checkCombination(); err != nil {
		return Adapter{}, err
	}
	var a Adapter
	for _, command := range []string{subjectCommand, queueCommand, optionsCommand} {
		if !commands.has(command) {
			continue
		}
		if err := readParameters(command, a.parameters(command), commands[command]); err != nil {
			return Adapter{}, err
		}
	}
	// A time is given only after the one that it is compared with, or else is
	// compared with no limit, so what fails over the defaults fails over any rule.
	if _, err := rules.MemberOptions(a.Member).Over(rules.DefaultMemberSettings()); err != nil {
		return Adapter{}, err
	}
	return a, nil
}

// adapterCommands holds the values that follow each command that was given.
type adapterCommands map[string][]string

func (c adapterCommands) has(command string) bool {
	_, ok := c[command]
	return ok
}

func splitCommands(text string) (adapterCommands, error) {
	known := []string{subjectCommand, queueCommand, optionsCommand, certifiedCommand}
	commands := make(adapterCommands)
	var current, previous string
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " , ")) {
		switch i := spell.Index(word, known); {
		case i >= 0 && commands.has(known[i]):
			return nil, fmt.Errorf("%s is given twice", known[i])
		case i >= 0:
			current, word = known[i], known[i]
			commands[current] = nil
		case looksLikeCommand(word):
			return nil, fmt.Errorf("unknown command %s; %s", spell.Quote(word), spell.Hint(word, known[:len(known)-1]))
		case current == "":
			return nil, fmt.Errorf("%s comes before any command; start with %s and the subject", spell.Quote(word), subjectCommand)
		case word != ",":
			commands[current] = append(commands[current], word)
		case previous == "," || previous == current:
			// To pass over it would move each later value to the wrong setting.
			return nil, fmt.Errorf("%s has no value before a comma; only the last ones may be left out", current)
		}
		previous = word
	}
	return commands, nil
}

// looksLikeCommand tells a command from a value, which may be a negative number.
func looksLikeCommand(word string) bool {
	rest, ok := strings.CutPrefix(word, "-")
	first, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsDigit(first)
}

func (c adapterCommands) checkCombination() error {
	switch {
	case c.has(certifiedCommand) && c.has(queueCommand):
		return errors.New("-DQ and -CMN exclude each other: a member of a distributed queue has no certified name")
	case c.has(certifiedCommand):
		return errors.New("-CMN (certified messaging) is not supported; use -DQ, on a stored queue if messages must be kept")
	case c.has(optionsCommand) && !c.has(queueCommand):
		return errors.New("-QO needs -SBN and -DQ: it sets the options of a queue's member")
	case c.has(queueCommand) && !c.has(subjectCommand):
		return errors.New("-DQ needs -SBN, with the subject that the queue is on")
	case !c.has(subjectCommand):
		return errors.New(`there is no -SBN; write, for example, "-SBN rv.msg -DQ dq.local"`)
	}
	return nil
}

// A parameter is one of the values that a command takes.
type parameter struct {
	name string
	read func(value string) error
}

// parameters returns those of a command, in order. Only the first is required.
func (a *Adapter) parameters(command string) []parameter {
	switch m := &a.Member; command {
	case subjectCommand:
		return []parameter{{"subject", a.readSubject}}
	case queueCommand:
		return []parameter{
			{"name", a.readQueue},
			{"scheduler-weight", intoNumber(&m.SchedulerWeight, 1, math.MaxUint16)},
			{"heartbeat", intoTime(&m.Heartbeat, time.Millisecond, rules.MaxHeartbeat)},
			{"activation", intoTime(&m.Activation, time.Millisecond, rules.MaxHeartbeat)},
		}
	default:
		return []parameter{
			{"weight", intoNumber(&m.Weight, 0, math.MaxUint32)},
			{"accept-time", intoTime(&m.AcceptTime, 0, rules.MaxTimeLimit)},
			{"complete-time", intoTime(&m.CompleteTime, 0, rules.MaxTimeLimit)},
			{"tasks", intoNumber(&m.Tasks, 1, math.MaxInt32)},
		}
	}
}

func readParameters(command string, parameters []parameter, values []string) error {
	if len(values) == 0 {
		return fmt.Errorf("%s needs a %s", command, parameters[0].name)
	}
	for i, value := range values {
		if i == len(parameters) {
			return fmt.Errorf("%s takes nothing after its %s, but %s follows", command, parameters[i-1].name, spell.Quote(value))
		}
		if err := parameters[i].read(value); err != nil {
			return fmt.Errorf("%s %s: %w", command, parameters[i].name, err)
		}
	}
	return nil
}

func (a *Adapter) readSubject(value string) error {
	a.Address = value
	if err := checkAdapterName(value); err != nil {
		return err
	}
	return addr.Check(addr.Normalize(value))
}

func (a *Adapter) readQueue(value string) error {
	a.Queue = value
	return checkAdapterName(value)
}

func checkAdapterName(name string) error {
	switch {
	case len(name) > addr.MaxLength:
		return fmt.Errorf("%s is %d bytes long; the limit is %d", spell.Quote(name), len(name), addr.MaxLength)
	case !utf8.ValidString(name):
		return fmt.Errorf("%s is not valid UTF-8", spell.Quote(name))
	case name[0] == '"' || name[0] == '\'':
		return fmt.Errorf("%s starts with a quote, which would become part of it; leave the quotes out", spell.Quote(name))
	}
	return nil
}

func intoNumber[T uint16 | uint32 | int](setting **T, least, most T) func(string) error {
	return func(value string) error {
		n, err := parseWhole(value, "a whole number", int64(least), int64(most))
		*setting = new(T(n))
		return err
	}
}

func intoTime(setting **time.Duration, least, most time.Duration) func(string) error {
	return func(value string) error {
		n, err := parseWhole(value, "whole milliseconds", least.Milliseconds(), most.Milliseconds())
		*setting = new(time.Duration(n) * time.Millisecond)
		return err
	}
}

func parseWhole(value, kind string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("must be %s from %d to %d, not %s", kind, least, most, spell.Quote(value))
	}
	return n, nil
}
