package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestCompletion(t *testing.T) {
	const (
		nothing = cobra.ShellCompDirectiveNoFileComp
		anyFile = cobra.ShellCompDirectiveDefault
	)
	for _, tt := range []struct {
		typed, want string
		directive   cobra.ShellCompDirective
	}{
		{"stat", "routers addresses connections links queues members tasks lanes keys", nothing},
		{"stat keys", "", nothing},
		{"queue orders", "lanes clear-stops hold resume retry skip", nothing},
		{"send a --lb-mode", "none closest spread balanced latency weighted round_robin sorted", nothing},
		{"send", "", nothing},
		{"recv a --url", "", nothing},
		{"recv a --ca", "", anyFile},
		{"bench --password-file", "", anyFile},
		{"work a --", "", anyFile},
		{"check", "toml", cobra.ShellCompDirectiveFilterFileExt},
		{"run -c", "toml", cobra.ShellCompDirectiveFilterFileExt},
	} {
		got := invocation{}.run(strings.Split("__completeNoDesc "+tt.typed+" ", " ")...)
		assert.Equal(t, strings.Fields(fmt.Sprintf("%s :%d", tt.want, tt.directive)), strings.Fields(got.stdout), tt.typed)
	}
}

func TestHelpAndCompletionCheckTheirArguments(t *testing.T) {
	for line, want := range map[string]string{
		"help nope": `unknown command "nope"`, "help stats": `did you mean "stat"?`, "help stat links": "'signalbox help stat'",
		"completion bsh": `did you mean "bash"?`,
	} {
		got := invocation{}.run(strings.Fields(line)...)
		assert.Equal(t, exitUsage, got.status, line)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
	for line, want := range map[string]string{
		"help": "passwd", "help drain": "--router", "help completion zsh": "compinit", "completion": "powershell", "completion bash": "__start_signalbox",
	} {
		got := invocation{}.run(strings.Fields(line)...)
		assert.Equal(t, exitSuccess, got.status, line)
		assert.Contains(t, got.stdout, want)
	}
}
