package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// A Go program cannot fork, so --daemon starts the program again, and waits on
// a pipe for readyWord or for the text of an error.
const (
	readyWord    = "ready"
	firstExtraFD = 3
)

// detach returns once a router runs in the background.
func (f qdrouterdFlags) detach() error {
	daemon, err := f.daemonCommand()
	if err != nil {
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	daemon.ExtraFiles = []*os.File{writer}
	err = daemon.Start()
	writer.Close()
	if err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}

	if answer, _ := io.ReadAll(reader); string(answer) != readyWord { // a failed read leaves it empty
		ended := daemon.Wait()
		return errors.New(cmp.Or(string(answer), fmt.Sprint("the daemon ended before it was ready: ", ended)))
	}
	// Only now, so that a start that fails leaves alone the file of a router that is running.
	if f.pidFile != "" {
		if err := os.WriteFile(f.pidFile, []byte(strconv.Itoa(daemon.Process.Pid)+"\n"), 0o644); err != nil {
			return errors.Join(fmt.Errorf("cannot write the pid file: %w", err), daemon.Process.Kill())
		}
	}
	return daemon.Process.Release()
}

func (f qdrouterdFlags) daemonCommand() (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	daemon := &exec.Cmd{Path: program, Args: []string{"qdrouterd", "--ready-fd", strconv.Itoa(firstExtraFD)}, Dir: "/"}
	if f.file != "" {
		file, err := filepath.Abs(f.file)
		if err != nil {
			return nil, err
		}
		daemon.Args = append(daemon.Args, "--config", file)
	}
	daemon.SysProcAttr, err = daemonAttributes(f.user)
	return daemon, err
}

// A readyPipe is the daemon's end of the pipe. Its file is nil in the foreground, and once it has been used.
type readyPipe struct{ file *os.File }

func openReadyPipe(fd int) *readyPipe {
	if fd == 0 {
		return &readyPipe{}
	}
	return &readyPipe{os.NewFile(uintptr(fd), "ready")}
}

// report says how the start went, the first time that it is called.
func (p *readyPipe) report(err error) {
	if p.file == nil {
		return
	}
	answer := readyWord
	if err != nil {
		answer = err.Error()
	}
	fmt.Fprint(p.file, answer)
	p.file.Close()
	p.file = nil
}
