package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
)

// minInterval keeps a slip of the unit from making a load of a watch.
const minInterval = 10 * time.Millisecond

// A frame is what one round of stat --watch has found.
type frame struct {
	at      time.Time
	listing []byte // empty if the router could not be asked
	problem error  // why it could not, or what the listing lacks
}

// A watcher asks the same question again and again, on one connection for as long as that lasts.
type watcher struct {
	flags    *statFlags
	question question
	server   client.Server
	options  client.DialOptions

	conn  *client.Conn // nil between connections
	local *client.Manager
}

// watch shows frames until it is interrupted. It fails if the first round does, since that is
// most likely a mistake, and if the user loses the right to ask; it outlasts any other trouble.
func (f *statFlags) watch(cmd *cobra.Command, q question) (err error) {
	w := &watcher{flags: f, question: q}
	if w.server, w.options, err = f.target(cmd); err != nil {
		return err
	}
	defer w.hangUp()
	ctx, show := cmd.Context(), f.display(cmd, q)
	ticker := time.NewTicker(f.interval)
	defer ticker.Stop()
	for first := true; ; first = false {
		latest := w.look(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case len(latest.listing) == 0 && (first || isDenial(latest.problem)):
			return latest.problem
		}
		if err := show(latest); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func isDenial(err error) bool {
	failed, ok := errors.AsType[*client.DialError](err)
	return ok && failed.Denied || errors.Is(err, client.ErrMayNotManage)
}

func (w *watcher) look(ctx context.Context) frame {
	mesh, err := w.mesh(ctx)
	if err != nil {
		w.hangUp()
		return frame{at: time.Now(), problem: err}
	}
	var listing bytes.Buffer
	var lacks error
	err = w.flags.ask(ctx, mesh, w.local, func(m *client.Manager) (err error) {
		lacks, err = w.flags.answer(ctx, &listing, w.question, mesh, m)
		return err
	})
	if err != nil {
		listing.Reset()
	}
	return frame{time.Now(), listing.Bytes(), cmp.Or(err, lacks)}
}

// mesh asks for the routers that there are now, and connects first if need be.
func (w *watcher) mesh(ctx context.Context) (_ *client.Mesh, err error) {
	if w.conn == nil {
		w.server = w.flags.renewed(w.server)
		if w.conn, err = client.Dial(ctx, w.server, w.options); err != nil {
			return nil, err
		}
		if w.local, err = w.conn.Manage(ctx, client.LocalManagement); err != nil {
			return nil, err
		}
	}
	return w.local.Mesh(ctx)
}

func (w *watcher) hangUp() {
	if w.conn != nil {
		w.conn.Close()
		w.conn = nil
	}
}

// display returns what shows each frame.
func (f *statFlags) display(cmd *cobra.Command, q question) func(frame) error {
	out := cmd.OutOrStdout()
	if f.json || !takesEscapes(out) {
		return (&frameLog{out: out, notes: cmd.ErrOrStderr(), dated: !f.json}).show
	}
	title := strings.TrimSpace("signalbox stat " + q.view.name)
	screen := &screen{out: out}
	return func(latest frame) error {
		text := fmt.Sprintf("%s  %s, every %v\n\n", latest.at.Format(time.TimeOnly), title, f.interval)
		if latest.problem != nil {
			text += errorText(latest.problem) + "\n\n"
		}
		return screen.draw(text+string(latest.listing), terminalRows(out))
	}
}

// A frameLog appends frames to a pipe or a file, and tells of each problem once.
type frameLog struct {
	out, notes  io.Writer
	dated       bool // each listing has its time above it, and an empty line below
	lastProblem string
}

func (l *frameLog) show(f frame) (err error) {
	var problem string
	if f.problem != nil {
		if problem = errorText(f.problem); problem != l.lastProblem {
			notef(l.notes, "%s", problem)
		}
	}
	switch l.lastProblem = problem; {
	case len(f.listing) == 0:
	case l.dated:
		_, err = fmt.Fprintf(l.out, "%s\n%s\n", f.at.Format(time.RFC3339), f.listing)
	default:
		_, err = l.out.Write(f.listing)
	}
	return err
}
