package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A pseudoTerminal has the user at one end, and a command at the other.
type pseudoTerminal struct {
	t             *testing.T
	user, command *os.File
	seen          string
}

func openTerminal(t *testing.T) *pseudoTerminal {
	t.Helper()
	t.Setenv("TERM", "xterm")
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("this system has no pseudo-terminals:", err)
	}
	t.Cleanup(func() { user.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(user.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	command, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { command.Close() })
	return &pseudoTerminal{t: t, user: user, command: command}
}

// start runs a command until it ends or is interrupted. Its status comes on the channel.
func (p *pseudoTerminal) start(args ...string) (status <-chan int, interrupt func()) {
	ctx, interrupt := context.WithCancel(p.t.Context())
	done := make(chan int, 1)
	go func() { done <- execute(ctx, args, p.command, p.command, p.command) }()
	return done, interrupt
}

// await reads until text has been shown a number of times in all.
func (p *pseudoTerminal) await(text string, times int) {
	p.t.Helper()
	for buffer := make([]byte, 4096); strings.Count(p.seen, text) < times; {
		n, err := p.user.Read(buffer)
		require.NoError(p.t, err)
		p.seen += string(buffer[:n])
	}
}

func (p *pseudoTerminal) echoes() bool {
	state, err := unix.IoctlGetTermios(int(p.command.Fd()), unix.TCGETS)
	return err != nil || state.Lflag&unix.ECHO != 0
}

func (p *pseudoTerminal) answer(prompt, keys string) {
	p.t.Helper()
	p.await(prompt, 1)
	require.Eventually(p.t, func() bool { return !p.echoes() }, time.Minute, time.Millisecond)
	_, err := io.WriteString(p.user, keys)
	require.NoError(p.t, err)
}

func TestPasswdAsksTwiceWithoutEcho(t *testing.T) {
	for _, tt := range []struct {
		again, want string
		status      int
	}{{"s3cret\n", "$2a$", exitSuccess}, {"s3cret2\n", "differ", exitFailure}} {
		p := openTerminal(t)
		status, _ := p.start("passwd")
		p.answer("Password: ", "s3cret\n")
		p.answer("Again: ", tt.again)
		assert.Equal(t, tt.status, <-status)
		p.await(tt.want, 1)
		assert.NotContains(t, p.seen, "s3cret")
	}
}

func TestAnInterruptedPasswdTurnsTheEchoBackOn(t *testing.T) {
	p := openTerminal(t)
	status, interrupt := p.start("passwd")
	p.answer("Password: ", "s3")
	interrupt()
	assert.Equal(t, exitFailure, <-status)
	assert.True(t, p.echoes())
}

func TestWatchRedrawsATerminal(t *testing.T) {
	p := openTerminal(t)
	status, interrupt := p.start("stat", "connections", "--watch", "--interval=10ms", "--url", startRouter(t, "").url)
	p.await(eraseScreenEnd, 2)
	interrupt()
	go func() { _, _ = io.Copy(io.Discard, p.user) }()
	assert.Equal(t, exitSuccess, <-status)
	assert.Equal(t, 1, strings.Count(p.seen, eraseScreen))
	assert.Contains(t, p.seen, "signalbox stat connections, every 10ms")
}

func TestSendShowsProgressOnATerminal(t *testing.T) {
	p, r := openTerminal(t), startRouter(t, "")
	link := r.receiver("a", 10)
	status, _ := p.start("send", "a", "x", "y", "--url", r.url)
	r.accept(link)
	p.await("2 of 2 sent, 1 accepted", 1)
	r.accept(link)
	assert.Equal(t, exitSuccess, <-status)
}
