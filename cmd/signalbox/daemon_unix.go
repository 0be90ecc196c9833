//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"time"
)

// daemonAttributes give a process a session of its own and, if one is named, another user.
func daemonAttributes(name string) (*syscall.SysProcAttr, error) {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if name == "" {
		return attributes, nil
	}
	account, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("--user: %w", err)
	}
	if account.Uid == strconv.Itoa(os.Geteuid()) {
		return attributes, nil // only root may set groups, even to what they are
	}
	groups, err := account.GroupIds()
	ids := make([]uint32, 0, 2+len(groups))
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, badID := strconv.ParseUint(text, 10, 32)
		ids, err = append(ids, uint32(id)), errors.Join(err, badID)
	}
	if err != nil {
		return nil, fmt.Errorf("--user: %w", err)
	}
	attributes.Credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return attributes, nil
}

// dieByInterrupt lets a shell see that the process was interrupted. It returns if SIGINT is ignored.
func dieByInterrupt() {
	if syscall.Kill(os.Getpid(), syscall.SIGINT) == nil {
		time.Sleep(time.Second) // another thread may take the signal
	}
}
