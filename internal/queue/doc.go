// Package queue is one router's part in a distributed queue. Package dq decides
// who schedules and who gets a task; this one makes routers agree on it.
//
// A router has up to three roles, which talk by notices whether or not they are
// on one router:
//
//	origin  keeps the tasks of its senders, with their attempts, until each has an outcome
//	leader  schedules, knowing only ids, keys and sizes
//	crew    hands tasks to its members, and times them
//
//	origin ─offer→ leader ─assign→ origin ─message→ crew ─result→ origin ─ended→ leader
//
// The leader holds nothing that the others could not tell it again, and that is
// all there is to a failover: each new leader has every router report. Since a
// task passes through its origin at each step, the origin always knows whether it
// runs, and a change of leader repeats nothing.
//
// Like the core that it serves, it is a state machine under the core's lock.
//
//	queue.go, roster.go    the queue's life; its members and routers, from the directory
//	origin.go, attempt.go  a task from its sender to its member, and what each ending means
//	failure.go             dead letters, expiry, and giving up
//	stock.go, paging.go    the tasks that are in the ledger; which of them are in memory
//	shelf.go, letters.go   those that have failed; their dead letters
//	recovery.go            those that ran elsewhere while this router was down
//	leader.go, session.go  scheduling; what each router has told the leader
//	twins.go, command.go   tasks that repeat others; what operators ask for
//	beat.go, status.go     the heartbeat, and what it tells; inspect.go shows that
//	follower.go            reporting to the leader
//	crew.go, job.go        members and their capacity; the time limits of what they hold
//	debt.go                outcomes that an origin has not had yet
//	marks.go, memory.go    what outlives a leader: holds, blocks and lanes; accepted ids
//	drain.go, reload.go    what changes when the router is to stop, or has another rule
//	notice.go, layout.go   what the roles say to each other, and its bytes (codec.go)
package queue
