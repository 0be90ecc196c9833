package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/compat"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/router"
	"github.com/signalbox-router/signalbox/router/routertest"
)

func TestCommandNames(t *testing.T) {
	root := newRootCommand()
	addBuiltInCommands(root)
	compat.Check(t, "commands", slices.Concat(
		commandLines(root), commandLines(newQdrouterdCommand()),
		compat.Under("signalbox stat ", viewNames()), compat.Under("signalbox queue ADDRESS ", queueActions),
	))
}

func commandLines(cmd *cobra.Command) []string {
	cmd.InitDefaultVersionFlag()
	path := cmd.CommandPath()
	lines := []string{path}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden:
		case flag.NoOptDefVal != "":
			lines = append(lines, path+" --"+flag.Name)
		default:
			lines = append(lines, path+" --"+flag.Name+" VALUE")
		}
		if flag.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s --%s", path, flag.Shorthand, flag.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		if !sub.Hidden { // the program starts those itself
			lines = append(lines, commandLines(sub)...)
		}
	}
	return lines
}

func TestExitStatusNames(t *testing.T) {
	compat.Check(t, "exit-statuses", []string{
		fmt.Sprint(exitSuccess, " success"),
		fmt.Sprint(exitFailure, " failure"),
		fmt.Sprint(exitUsage, " wrong usage or invalid configuration"),
		fmt.Sprint(exitRetry, " from the command of a worker: retry the task"),
	})
}

func TestSettingNames(t *testing.T) {
	compat.Check(t, "settings", compat.Keys[router.Config]("toml"))
}

func TestLinkOptionNames(t *testing.T) {
	compat.Check(t, "link-options", linkopt.Keys())
}

// A member learns its settings from the properties of the router's attach.
func TestMemberPropertyNames(t *testing.T) {
	session, err := routertest.Start(t, "").Connect().NewSession(t.Context(), nil)
	require.NoError(t, err)
	member, err := session.NewReceiver(t.Context(), "jobs?queue=default", nil)
	require.NoError(t, err)
	compat.Check(t, "member-properties", slices.Collect(maps.Keys(member.Properties())))
}

// Only the binary has these metrics. Package web lists the router's own.
func TestDispatchMetricNames(t *testing.T) {
	url, _ := runFromFile(t, fileWith(t, "[router]\nvocabulary = 'dispatch'\n[[listener]]\nlisten = '127.0.0.1:0'\nhttp = {}"))
	response, err := http.Get(strings.Replace(url, "amqp", "http", 1) + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (qdr_.+)`).FindAllStringSubmatch(string(text), -1) {
		names = append(names, match[1])
	}
	compat.Check(t, "dispatch-metrics", names)
}

// The fields of "stat --json" are the attributes of an entity type, which package management lists.
func TestJSONFieldNames(t *testing.T) {
	names := slices.Concat(
		[]string{"stat --all " + client.RouterAttribute},
		compat.Under("why ", compat.Keys[client.Explanation]("json")),
		compat.Under("queue ", compat.Keys[client.QueueResult]("json")),
		compat.Under("reload ", compat.Keys[client.ControlResult]("json")),
		compat.Under("drain ", compat.Keys[client.ControlResult]("json")),
		compat.Under("bench ", compat.Keys[bench.Comparison]("json")),
		compat.Under("recv ", messageFields(t, amqp.NewMessage([]byte{0xff}))),
		compat.Under("recv ", messageFields(t, messageWithEverything())),
	)
	for _, v := range append([]view{summary}, allViews...) {
		names = append(names, strings.TrimSpace("stat "+v.name)+" "+v.entityType)
	}
	compat.Check(t, "json", names)
}

func messageWithEverything() *amqp.Message {
	text, now, section := new("x"), new(time.Now()), amqp.Annotations{"x": "x"}
	return &amqp.Message{
		Header: &amqp.MessageHeader{TTL: time.Second},
		Properties: &amqp.MessageProperties{
			MessageID: "x", UserID: []byte("x"), To: text, Subject: text, ReplyTo: text, CorrelationID: "x", ContentType: text, ContentEncoding: text,
			AbsoluteExpiryTime: now, CreationTime: now, GroupID: text, GroupSequence: new(uint32(1)), ReplyToGroupID: text,
		},
		DeliveryAnnotations: section, Annotations: section, ApplicationProperties: map[string]any{"x": "x"}, Value: "x", Footer: section,
	}
}

func messageFields(t *testing.T, m *amqp.Message) (names []string) {
	t.Helper()
	text, err := client.MessageJSON(m)
	require.NoError(t, err)
	var object map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &object))
	for name, value := range object {
		if names = append(names, name); name == "header" || name == "properties" {
			var fields map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(value, &fields))
			names = append(names, compat.Under(name+".", slices.Collect(maps.Keys(fields)))...)
		}
	}
	return names
}
