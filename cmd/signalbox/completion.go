package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// completeArgument offers choices for the argument at one position, from 0, and nothing for the others.
func completeArgument(position int, choices []string, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) != position {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choices, directive
	}
}

// flagCompletions are by name, since a flag means the same in every command that has it.
func flagCompletions() map[string]cobra.CompletionFunc {
	modes := []string{"none"}
	for bias := fanout.Closest; bias <= fanout.Sorted; bias++ {
		modes = append(modes, bias.String())
	}
	anyFile := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	return map[string]cobra.CompletionFunc{
		"config":        cobra.FixedCompletions([]string{"toml"}, cobra.ShellCompDirectiveFilterFileExt),
		"lb-mode":       cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp),
		"password-file": anyFile,
		"ca":            anyFile,
		"cert":          anyFile,
		"cert-key":      anyFile,
	}
}

// addCompletions has a shell offer the values of flags, and files only where one is wanted.
func addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for name, complete := range flagCompletions() {
		for _, cmd := range root.Commands() {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails for a command without that flag
		}
	}
}

// addBuiltInCommands adds cobra's help and completion, which as they come answer a wrong
// argument with status 0. The root must have its streams by now, as completion keeps them.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = checkHelpTopic
		case "completion":
			cmd.Args, cmd.RunE = checkShell, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func checkHelpTopic(help *cobra.Command, args []string) error {
	topic, rest, _ := help.Root().Find(args) // it leaves over what names no command
	switch {
	case len(rest) == 0:
		return nil
	case topic.HasAvailableSubCommands():
		return unknownSubcommand("command", rest[0], topic)
	}
	return errors.New("help takes one command, as in 'signalbox help " + strings.TrimPrefix(topic.CommandPath(), "signalbox ") + "'")
}

// checkShell is given the arguments only if they name none of completion's subcommands.
func checkShell(completion *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownSubcommand("shell", args[0], completion)
	}
	return nil
}

func unknownSubcommand(kind, given string, parent *cobra.Command) error {
	var names []string
	for _, sub := range parent.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown %s %s; %s", kind, spell.Quote(given), spell.Hint(given, names))
}
