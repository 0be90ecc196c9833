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
// The files, in the order in which a task meets them:
//
//	task.go, origin.go      a task; its submission, and what the leader is told of it
//	session.go, leader.go   what each router has told the leader; scheduling
//	assignment.go           the origin sends the message on its way, with a hand-out (handout.go)
//	crew.go, member.go      it arrives; a member, and how much that can take
//	job.go, timelimit.go    what a member holds as one task; its time limits
//	attempt.go, debt.go     the member's outcome; those that an origin has not had yet
//	result.go, ending.go    what follows at the origin; what each ending means
//	failure.go, verdict.go  failures for good and dead letters; the leader's word on them
//	refusal.go, giveup.go   tasks that no member will take; those that become undelivered
//
// A failover:
//
//	roster.go, queue.go     members and routers, from the directory; the election
//	beat.go, status.go      the heartbeat, and what it tells; inspect.go shows that
//	follower.go             reporting to a new leader
//	adoption.go             attempts on a router that is lost, or is back
//	marks.go                what outlives a leader: holds, blocks and lanes
//
// Stored tasks:
//
//	stock.go, paging.go     those that are in the ledger; which of them are in memory
//	shelf.go, letters.go    those that have failed; their dead letters
//	recovery.go             those that ran elsewhere while this router was down
//
// The rest:
//
//	twins.go, remembered.go tasks that repeat others; the ids that were accepted
//	command.go              what operators ask for
//	drain.go, reload.go     what changes when the router is to stop, or has another rule
//	notice.go, layout.go    what the roles say to each other, and its bytes (codec.go)
package queue
