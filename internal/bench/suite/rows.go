package main

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// The tables that are treated apart.
const (
	speedTable        = "speed"         // the chart shows it
	largeBacklogTable = "large-backlog" // it is measured only on request
)

const manyAddresses = 50_000

// allTables holds every row, and so every target.
func allTables() []table {
	return []table{
		{speedTable, "Load", "Share", speedRows()},
		{"latency", "Latency", "Ratio", []row{
			{"one-at-a-time", "One message at a time: the median, beside the relay's", atMost(1.3, times), latency},
			{"uneven-workers", "Seven 5 ms workers and one of 100 ms at half load: the 99th percentile under `latency`, beside `balanced`", atMost(0.25, times), unevenWorkers},
			{"ordered/switch", "An ordered queue in a switch: the median and 99th percentile of keys that do not hold it up, beside those before it", atMost(1.1, times), latencyInSwitch},
		}},
		{"queues", "Queue", "Ratio", []row{
			{"stored", "Stored 1 KiB tasks, synced, beside a one-node quorum queue of RabbitMQ", atLeast(3, times), storedRate},
			{"ordered/packages", "One lane with packages of 100, beside none, where a task takes 10 ms", noTarget(times), packageGain},
		}},
		{"allocations", "Heap allocations in the steady state", "Per message", []row{
			{"allocations/1-to-1", "1 to 1", atMost(0, perMessage), allocations(oneToOne)},
			{"allocations/one-at-a-time", "One message at a time", atMost(0, perMessage), allocations(oneAtATime)},
			{"allocations/8-copies", "8 copies", atMost(0, perMessage), allocations(eightCopies)},
			{"allocations/two-routers", "Across two routers, in both", atMost(0, perMessage), allocations(acrossTwo)},
			{"allocations/queue", "A queue", atMost(0, perMessage), allocations(queued)},
		}},
		{"growth", "Router CPU for a message, with", "Ratio", []row{
			{"growth/addresses", "100 or 10,000 addresses, sent to in turns", atMost(2, times), growth(100, 10_000, costOfAddresses)},
			{"growth/links", "10 or 1,000 links on one `balanced` address, on 10 connections", atMost(2, times), growth(10, 1000, costOfLinks)},
			{"growth/members", "10 or 1,000 members on 10 connections, with 1,000 tasks in all", atMost(2, times), growth(10, 1000, costOfMembers)},
			{"growth/connections", "10 or 1,000 members, each with a connection and one task", atMost(2, times), growth(10, 1000, costOfConnectedMembers)},
			{"growth/keys", "1,000 or 100,000 keys in an ordered backlog of 200,000", atMost(2, times), growth(1000, manyKeys, costOfKeys)},
		}},
		{"memory", "Resident memory for each", "Measured", []row{
			{"idle-connection", "Idle connection with one receiver, of 5,000", atMost(12, kibibytes), memory(oneRouter, 5000, 1)},
			{"idle-address", "Address with its link, of 50,000", atMost(1.5, kibibytes), memory(oneRouter, 1, manyAddresses)},
			{"remote-address", "Such address, on each other router", atMost(0.4, kibibytes), memory(otherRouter, 1, manyAddresses)},
		}},
		{"backlog", "With 200,000 stored tasks of 1 KiB", "Measured", backlogRows("stored-200k", 200_000)},
		{largeBacklogTable, "With 2,000,000 stored tasks of 1 KiB", "Measured", backlogRows("stored-2M", 2_000_000)},
		{"abuse", "Abuse", "Of limit", []row{
			{"abuse/stalled", "20 senders of 1 MiB to a stalled consumer", atMost(1.5, times), abused(bench.StalledConsumer)},
			{"abuse/half-sent", "1,000 messages left half sent after 1 MiB, for one address", atMost(1.5, times), abused(bench.HalfSent(1))},
			{"abuse/half-sent-apart", "The same, for 1,000 addresses", atMost(1.5, times), abused(bench.HalfSent(1000))},
			{"abuse/never-reads", "A client that never reads, and keeps asking for answers", atMost(1.5, times), abused(bench.NeverReads)},
			{"abuse/come-and-go", "Connect, send 256 KiB and close, in a loop", atMost(1.5, times), abused(bench.ConnectSendClose)},
			{"abuse/handshakes", "5,000 unfinished handshakes", atMost(1.5, times), abused(bench.UnfinishedHandshakes)},
			{"abuse/guessing", "100 clients that guess passwords", atMost(1.5, times), abused(bench.Guessing)},
		}},
		{"listing", "100,000 addresses listed once a second through", "Added", []row{
			{"listing/api", "`/api/v1`", within(5 * time.Millisecond), whileListing(listByAPI)},
			{"listing/management", "`$management`, as `stat` asks", within(5 * time.Millisecond), whileListing(listByManagement)},
		}},
		{"faults", "Fault or change", "Measured", faultRows()},
	}
}

func speedRows() []row {
	share := func(bound float64) target { return atLeast(bound, percent) }
	rows := []row{
		{"1-to-1", "1 to 1, settled end to end", share(60), rate(oneToOne, besideRabbitMQ)},
		{"single-acks", "1 to 1, one ack frame each", share(70), rate(singleAcks, besideRabbitMQ)},
		{"presettled", "1 to 1, pre-settled, losing none", share(60), rate(presettled, besideRabbitMQ)},
		// The consumers of a broker's queue take turns.
		{"4-to-4/round_robin", "4 to 4, `round_robin`", share(35), rate(fourToFour("round_robin"), besideRabbitMQ)},
	}
	for _, bias := range []string{"closest", "spread", "balanced", "latency", "weighted", "sorted"} {
		rows = append(rows, row{"4-to-4/" + bias, fmt.Sprintf("4 to 4, `%s`", bias), share(35), rate(fourToFour(bias))})
	}
	return append(rows, []row{
		{"8-copies", "8 copies, in deliveries", share(100), rate(eightCopies)},
		{"64KiB", "64 KiB bodies, 100 in flight", share(80), rate(largeBodies, besideRabbitMQ)},
		{"two-routers", "Across two routers", share(25), rate(acrossTwo)},
		{"two-routers/secret", "Across two, encrypted by a shared secret", noTarget(percent), rate(acrossTwoSecretly)},
		{"queue", "A queue whose member takes 1,000 tasks", share(25), rate(queued)},
		{"queue/two-routers", "That member on a second router", noTarget(percent), rate(queued.on(twoRouters("")))},
		{"tls", "1 to 1 with TLS, beside a relay with TLS", noTarget(percent), rate(oneToOne.on(securedRouter))},
		{"tls/64KiB", "64 KiB bodies with TLS", noTarget(percent), rate(largeBodies.on(securedRouter))},
		{"go-amqp", "1 to 1 with go-amqp as the client", noTarget(percent), rate(oneToOne, withGoAMQP)},
	}...)
}

func faultRows() []row {
	return []row{
		{"chain-start", "A chain of three: from its start to the first delivery", within(time.Second), timed(chainStart)},
		{"new-consumer", "A consumer attaches two hops away: its first delivery", within(50 * time.Millisecond), timed(newConsumer)},
		{"routable", "From the first of 50,000 attaches until all are routable from a second router", within(time.Second), timed(routable)},
		{"transit-killed", "A triangle's transit router is killed under load: the longest gap, losing none", within(250 * time.Millisecond), timed(transitFails((*routerProcess).kill))},
		{"transit-frozen", "The same when it freezes, with a `link_timeout` of 3 s", within(linkTimeout + time.Second), timed(transitFails((*routerProcess).freeze))},
		{"partition-heals", "From the end of a silent partition to the first delivery", within(2 * time.Second), timed(partitionHeals)},
		{"queue/failover", "A scheduler's router is killed under load: work resumes, with an `activation` of 3 s", within(activation + 500*time.Millisecond), timed(schedulerKilled)},
		{"flood", "A pre-settled flood to a slow consumer: messages lost", atMost(0, count), flood},
		{"simulation", "Routers in a simulated mesh that converges after its start, a join and a kill", atLeast(simulatedRouters, count), simulation},
	}
}
