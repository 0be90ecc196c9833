package main

import (
	"context"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
)

const storedTaskSize = 1 << 10

// storedConfig keeps the ledger in the temporary folder, as RabbitMQ's data is, so that must be on a real disk.
var storedConfig = fmt.Sprintf(`router = { data_dir = "ledger" }
address = [{ prefix = %q, queue = { settle = "stored", tasks = 1000 } }]`, loadAddress)

// storedRate measures a stored queue's rate as a multiple of a quorum queue's. Both sync before they accept.
func storedRate(ctx context.Context, s suite) (figure, error) {
	stored := scenario{ruled(storedConfig), func(l *bench.Load) { l.Size = storedTaskSize }}
	st, err := contest{scenario: stored, generate: bench.Measure, queue: quorumQueue}.hold(ctx, s)
	if err != nil {
		return figure{}, err
	}
	ours, baseline := st.of[signalbox].Rate, st.of[rabbitMQ].Rate
	if st.noRabbit != nil {
		return figureOf(0, detail{"Signalbox", perSecond(ours)}), st.noRabbit
	}
	return figureOf(ours/baseline, detail{"Signalbox", perSecond(ours)}, detail{"Baseline", perSecond(baseline)}), nil
}
