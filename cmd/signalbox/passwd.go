package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/password"
)

func newPasswdCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "passwd",
		Short: "Read a password, and print its hash",
		Long: `Passwd prints the hash of a password, for the password_hash of a [[user]].

On a terminal it asks for the password twice, and does not show it. Otherwise
the password is the first line of its input.`,
		Example: "  signalbox passwd\n  signalbox passwd < billing.password",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, as it is probably the password
				return errors.New("passwd takes no argument: it reads the password from its input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			secret, err := readNewPassword(cmd)
			if err != nil {
				return err
			}
			hash, err := password.Hash(secret)
			if err != nil {
				return usageError(err)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), hash)
			return err
		},
	}
}

func readNewPassword(cmd *cobra.Command) ([]byte, error) {
	if !isTerminal(cmd.InOrStdin()) {
		return unlessInterrupted(cmd.Context(), func() ([]byte, error) {
			secret, err := client.ReadPassword(cmd.InOrStdin())
			return secret, usageError(err)
		})
	}
	secret, err := askUnseen(cmd, "Password: ")
	if err != nil || len(secret) == 0 {
		return nil, err
	}
	again, err := askUnseen(cmd, "Again: ")
	if err == nil && !bytes.Equal(secret, again) {
		err = errors.New("the two passwords differ")
	}
	return secret, err
}

// askUnseen reads a line without echo from the input, which is a terminal.
func askUnseen(cmd *cobra.Command, prompt string) ([]byte, error) {
	terminal := int(cmd.InOrStdin().(*os.File).Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(cmd.ErrOrStderr(), prompt)
	defer fmt.Fprintln(cmd.ErrOrStderr())
	line, err := unlessInterrupted(cmd.Context(), func() ([]byte, error) { return term.ReadPassword(terminal) })
	if err != nil {
		_ = term.Restore(terminal, state) // a read that is left behind cannot turn the echo back on
	}
	return line, err
}

// unlessInterrupted returns what read does, or leaves it behind when ctx ends.
func unlessInterrupted(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return nil, client.ErrInterrupted
	}
}
