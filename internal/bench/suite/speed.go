package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/rabbit"
)

// A contender is one of those that take turns under a load.
type contender string

const (
	signalbox contender = "Signalbox"
	relay     contender = "Relay"
	rabbitMQ  contender = "RabbitMQ"
)

// A contest puts one scenario's load on Signalbox, and on what it is compared with.
type contest struct {
	scenario
	generate func(context.Context, bench.Server, bench.Load) (bench.Result, error)
	relayed  bool
	queue    rabbit.Queue // of RabbitMQ; the zero one leaves that out
}

func besideRabbitMQ(c *contest) { c.queue = classicQueue }
func withGoAMQP(c *contest)     { c.generate = bench.MeasureLibrary }

// A standing is the medians of a contest.
type standing struct {
	of       map[contender]bench.Result
	noRabbit error // why RabbitMQ was asked for in vain
}

// rate measures a scenario's rate as a share of the relay's.
func rate(sc scenario, options ...func(*contest)) measurement {
	c := contest{scenario: sc, generate: bench.Measure, relayed: true}
	for _, apply := range options {
		apply(&c)
	}
	return func(ctx context.Context, s suite) (figure, error) {
		st, err := c.hold(ctx, s)
		if err != nil {
			return figure{}, err
		}
		share := func(who contender) float64 { return 100 * st.of[who].Rate / st.of[relay].Rate }
		f := figureOf(share(signalbox), detail{"Signalbox", perSecond(st.of[signalbox].Rate)}, detail{"Relay", perSecond(st.of[relay].Rate)})
		st.addCPU(&f)
		st.addRabbitMQ(&f, share(rabbitMQ), perSecond(st.of[rabbitMQ].Rate), percent)
		return f, nil
	}
}

// latency measures the median time of one message at a time, as a multiple of the relay's.
func latency(ctx context.Context, s suite) (figure, error) {
	st, err := contest{oneAtATime, bench.Measure, true, classicQueue}.hold(ctx, s)
	if err != nil {
		return figure{}, err
	}
	ratio := func(who contender) float64 { return st.of[who].P50Micros / st.of[relay].P50Micros }
	median := func(who contender) string { return fmt.Sprintf("%.1f µs", st.of[who].P50Micros) }
	f := figureOf(ratio(signalbox), detail{"Signalbox", median(signalbox)}, detail{"Baseline", median(relay)})
	st.addRabbitMQ(&f, ratio(rabbitMQ), median(rabbitMQ), times)
	return f, nil
}

// hold starts the contenders, and has them take turns.
func (c contest) hold(ctx context.Context, s suite) (standing, error) {
	return withFleet(s, func(f *fleet) (st standing, err error) {
		servers, loads := map[contender]bench.Server{}, map[contender]bench.Load{}
		order := []contender{signalbox}
		load := s.load(c.adjust)
		loads[signalbox] = load
		if servers[signalbox], err = c.layout(ctx, f); err != nil {
			return st, err
		}
		if c.relayed {
			order, loads[relay] = append(order, relay), load.OneToOne()
			if servers[relay], err = f.startRelay(ctx, servers[signalbox].SendAt.TLS); err != nil {
				return st, err
			}
		}
		if c.queue != (rabbit.Queue{}) {
			switch servers[rabbitMQ], err = s.broker.server(ctx); {
			case errors.Is(err, errSkipped):
				st.noRabbit = err
			case err != nil:
				return st, err
			default:
				order, loads[rabbitMQ] = append(order, rabbitMQ), through(c.queue, load)
			}
		}

		runs, err := inTurns(s, order, func(who contender, _ int) (bench.Result, error) { return c.generate(ctx, servers[who], loads[who]) })
		st.of = map[contender]bench.Result{}
		for who, results := range runs {
			st.of[who] = bench.Medians(results)
		}
		return st, err
	})
}

func (st standing) addCPU(f *figure) {
	if cpu := st.of[signalbox].CPUMicros; cpu > 0 {
		f.add("Router CPU per message", microseconds.format(cpu))
	}
}

// addRabbitMQ adds its value and what that came from, or why there is none.
func (st standing) addRabbitMQ(f *figure, value float64, measured string, u unit) {
	if _, ran := st.of[rabbitMQ]; ran {
		f.RabbitMQ = value
		f.add("RabbitMQ", fmt.Sprintf("%s (%s)", u.format(value), measured))
	} else if st.noRabbit != nil {
		f.add("RabbitMQ", string(skipped))
		f.Note = st.noRabbit.Error()
	}
}

func perSecond(rate float64) string { return bench.FormatRate(rate) + "/s" }
