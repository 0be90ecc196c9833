package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// insideSandbox is in the environment of the process that does the run.
	insideSandbox = "SIGNALBOX_SOAK_INSIDE"
	niceness      = -15
)

// soak runs this program again as the first process of new namespaces, and checks what that has recorded.
// So the run needs no privilege, cannot reach the machine's network, and leaves no process behind.
func soak(o options) error {
	if os.Getenv(insideSandbox) != "" {
		// Routers read their own figures from /proc, by their ids in here.
		if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
			return fmt.Errorf("mounting /proc: %w", err)
		}
		return run(o)
	}
	dir, err := makeFolder(o.dir)
	if err != nil {
		return err
	}
	fmt.Printf("soaking for %v with -seed %d; records and logs are in %s\n", o.duration, o.seed, dir)
	if err := runInSandbox(append(os.Args[1:], "-dir", dir, "-seed", strconv.FormatUint(o.seed, 10))); err != nil {
		return err
	}
	if err := check(dir); err != nil || o.dir != "" {
		return err
	}
	return os.RemoveAll(dir)
}

func makeFolder(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "soak")
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func runInSandbox(args []string) error {
	runtime.LockOSThread() // the priority is a thread's, and Pdeathsig follows one
	defer runtime.UnlockOSThread()
	// Routers that wait seconds for a processor lose their links, with no fault in the log to say why.
	// Linux may share time among sessions before it heeds priority, so each process of the run also gets its own.
	if err := unix.Setpriority(unix.PRIO_PROCESS, 0, niceness); err != nil {
		fmt.Printf("cannot raise the run's priority (%v), so keep the machine from being overloaded\n", err)
	}
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), insideSandbox+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Setsid:      true,
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making namespaces, which may take root: %w", err)
	}
	return cmd.Wait()
}
