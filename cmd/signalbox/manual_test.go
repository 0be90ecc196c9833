package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/manual"
	"github.com/signalbox-router/signalbox/internal/password"
)

// These tests hold the manual against the commands. Those of interop/ run its walk-throughs.

var (
	namedFile     = regexp.MustCompile(`(\w+)_file = "([^"]+)"`)
	namedVariable = regexp.MustCompile(`\$\{(\w+_HASH)}`)
)

// saveExample writes a configuration into a folder that has all the files which it names.
func saveExample(t *testing.T, name, text string) string {
	t.Helper()
	folder := t.TempDir()
	for _, match := range namedVariable.FindAllStringSubmatch(text, -1) {
		t.Setenv(match[1], password.Masked)
	}
	var issued certtest.Files
	for _, match := range namedFile.FindAllStringSubmatch(text, -1) {
		switch path := filepath.Join(folder, match[2]); match[1] {
		case "cert":
			issued = certtest.NewAuthority(t).Issue()
			require.NoError(t, os.Rename(issued.Cert, path))
		case "key":
			require.NoError(t, os.Rename(issued.Key, path))
		case "ca":
			if issued.CA == "" {
				issued = certtest.NewAuthority(t).Issue()
			}
			require.NoError(t, os.Rename(issued.CA, path))
			issued.CA = ""
		default:
			require.NoError(t, os.WriteFile(path, []byte("the long secret of "+match[2]), 0o600))
		}
	}
	require.NoError(t, os.Mkdir(filepath.Join(folder, "site"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	return filepath.Join(folder, name)
}

// wantNoComplaint runs a command that must succeed without a warning, and returns its output.
func wantNoComplaint(t *testing.T, place string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	assert.Zero(t, execute(t.Context(), args, strings.NewReader(""), &stdout, &stderr), place)
	assert.Empty(t, stderr.String(), place)
	return stdout.String()
}

func TestManualsConfigurationsAreValid(t *testing.T) {
	for _, block := range manual.Blocks(t, "toml") {
		wantNoComplaint(t, block.Place, "check", saveExample(t, "router.toml", block.Text))
	}
	for _, block := range manual.Blocks(t, "conf") {
		converted := wantNoComplaint(t, block.Place, "convert", saveExample(t, "qdrouterd.conf", block.Text))
		wantNoComplaint(t, block.Place, "check", saveExample(t, "router.toml", converted))
	}
}

func TestSampleFilesCommentsAreValid(t *testing.T) {
	sample := manual.File(t, "router.toml")
	all := regexp.MustCompile(`(?m)^# (\[\S+\]$|\w+ = )`).ReplaceAllString(sample, "$1")
	require.Contains(t, all, "\n[mesh]\nlisten = ")
	all = strings.Replace(all, "websocket = false", "websocket = true", 1) // for origins
	wantNoComplaint(t, "router.toml", "check", saveExample(t, "router.toml", all))
}

// commandFor returns the command that a command line names, and its other arguments.
func commandFor(args []string) (cmd *cobra.Command, rest []string, err error) {
	if isQdrouterd("signalbox", args) {
		cmd, rest = newQdrouterdCommand(), args
	} else {
		root := newRootCommand()
		addBuiltInCommands(root)
		if cmd, rest, err = root.Find(args); err != nil {
			return nil, nil, err
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	return cmd, rest, nil
}

func wantParsed(t *testing.T, place string, args []string) {
	t.Helper()
	cmd, rest, err := commandFor(args)
	if !assert.NoError(t, err, place) || !assert.NoError(t, cmd.ParseFlags(rest), place) {
		return
	}
	rest = cmd.Flags().Args()
	assert.NoError(t, cmd.ValidateArgs(rest), place)
	if cmd.Name() == "stat" && len(rest) > 0 {
		assert.Contains(t, viewNames(), rest[0], place)
	}
}

func TestManualsCommandLinesParse(t *testing.T) {
	blocks := slices.Concat(manual.Blocks(t, "sh"), manual.Blocks(t, "console"))
	for _, cmd := range newRootCommand().Commands() {
		blocks = append(blocks, manual.Block{Language: "sh", Text: cmd.Example, Place: "the help of " + cmd.Name()})
	}
	parsed := 0
	for _, block := range blocks {
		for _, step := range block.Steps() {
			for _, args := range manual.Invocations(step.Line) {
				wantParsed(t, block.Place+": "+step.Line, args)
				parsed++
			}
		}
	}
	assert.Greater(t, parsed, len(blocks)/2, "most blocks call signalbox")
}

var (
	flagInText  = regexp.MustCompile(`(?:^|[\s\[])(--[a-z][a-z-]*)`)
	flagInUsage = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
)

func flagsIn(pattern *regexp.Regexp, texts ...string) (flags []string) {
	for _, match := range pattern.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		flags = append(flags, match[1])
	}
	return flags
}

func flagsOf(cmd *cobra.Command) []string { return flagsIn(flagInUsage, cmd.Flags().FlagUsages()) }

// A sentence may leave out arguments, or have placeholders for them.
func TestManualsSentencesNameRealCommandsAndFlags(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, code := range manual.Code(page.Prose()) {
			if line, calls := strings.CutPrefix(code, "signalbox "); calls && !strings.HasPrefix(line, "ledger ") {
				cmd, _, err := commandFor(strings.Fields(line))
				if assert.NoError(t, err, "%s: %s", page.Path, code) {
					assert.Subset(t, flagsOf(cmd), flagsIn(flagInText, line), "%s: %s", page.Path, code)
				}
			}
		}
	}
}

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	page, root := manual.Read(t, "docs/commands.md"), newRootCommand()
	addBuiltInCommands(root)
	connecting := page.Section(t, "Connecting").Prose

	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
		var parts []string
		for _, section := range page.Sections {
			if isAbout(section, cmd) {
				parts = append(parts, section.Prose)
			}
		}
		if cmd.Flags().Lookup("url") != nil {
			parts = append(parts, connecting)
		}
		prose := strings.Join(parts, "\n")
		listed, named := manual.Names(prose, "Flag"), manual.Code(prose)
		assert.Subset(t, flagsIn(flagInText, named...), flagsOf(cmd), "the section on %s lacks a flag", cmd.Name())
		assert.Subset(t, flagsOf(cmd), flagsIn(flagInText, listed...), "the section on %s lists a flag that it has not", cmd.Name())
	}
	assert.ElementsMatch(t, names, manual.Names(page.Section(t, "Commands").Prose, "Command"))

	qdrouterd, _, err := commandFor([]string{"-d"})
	require.NoError(t, err)
	listed := manual.Names(manual.Read(t, "docs/migrating.md").Section(t, "The command line").Prose, "Flag")
	assert.ElementsMatch(t, flagsOf(qdrouterd), flagsIn(flagInText, listed...))
}

func isAbout(section *manual.Section, cmd *cobra.Command) bool {
	return section != nil && (slices.Contains(strings.Fields(section.Heading), cmd.Name()) || isAbout(section.Parent, cmd))
}
