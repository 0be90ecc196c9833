package rabbit

import (
	"bytes"
	"os/exec"
	"time"
)

// A group is a program with its children, since RabbitMQ's script leaves the work to one.
type group struct {
	cmd    *exec.Cmd
	exited chan struct{}
	output bytes.Buffer // to be read only after exited
}

func startGroup(program string, env []string) (*group, error) {
	g := &group{cmd: exec.Command(program), exited: make(chan struct{})}
	g.cmd.Env, g.cmd.Stdout, g.cmd.Stderr = env, &g.output, &g.output
	g.cmd.WaitDelay = 5 * time.Second // a child that has left the group may hold the output open
	if err := startLeader(g.cmd); err != nil {
		return nil, err
	}
	go func() {
		defer close(g.exited)
		_ = g.cmd.Wait() // it ends only by a fault or a kill
	}()
	return g, nil
}

func (g *group) kill() {
	select {
	case <-g.exited:
	default:
		killGroup(g.cmd.Process.Pid)
		<-g.exited
	}
}
