// Package logline writes the router's log as Qpid Dispatch does, for the scripts that read it:
//
//	2026-12-25 10:21:25.420494 +0000 SERVER (notice) Listening on 0.0.0.0:5672
//
// The few records that scripts wait for get Dispatch's wording. The others keep ours.
package logline

import (
	"cmp"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"unicode"
)

// A Line is a record without its time. Its text holds no control character.
type Line struct {
	Module string // such as "SERVER"
	Level  string // such as "notice"
	Text   string
}

// Describe returns the line for a record, whose attributes include those of its logger.
func Describe(record slog.Record) Line {
	values, text := attributesOf(record), []string{record.Message}
	for a := range record.Attrs {
		if a.Key != moduleKey && a.Key != noticeKey {
			text = append(text, a.Key+"="+quoteIfNeeded(a.Value.Resolve().String()))
		}
	}
	line, ok := reworded(record.Message, values)
	if !ok {
		line = Line{moduleOf(record.Message, values), LevelName(record.Level), strings.Join(text, " ")}
	}
	if values[noticeKey] != "" {
		line.Level = notice
	}
	line.Text = escapeControls(line.Text)
	return line
}

// LevelName returns Dispatch's name for a level.
func LevelName(level slog.Level) string {
	switch {
	case level >= slog.LevelError:
		return "error"
	case level >= slog.LevelWarn:
		return "warning"
	case level >= slog.LevelInfo:
		return info
	}
	return "debug"
}

type attributes map[string]string

func attributesOf(record slog.Record) attributes {
	values := make(attributes, record.NumAttrs())
	for a := range record.Attrs {
		values[a.Key] = a.Value.Resolve().String()
	}
	return values
}

// accepted returns the line that Dispatch writes before that of a client's open.
func accepted(record slog.Record) (Line, bool) {
	a := attributesOf(record)
	text := fmt.Sprintf("[C%s] Accepted connection to %s from %s", a["connection"], a["listener"], a["remote"])
	return Line{"SERVER", info, escapeControls(text)}, record.Message == "connection opened" && a["listener"] != ""
}

const (
	info   = "info"
	notice = "notice"

	// The attributes by which [Announce] chooses a line's module and level.
	moduleKey = "module"
	noticeKey = "notice"
)

func reworded(message string, a attributes) (Line, bool) {
	switch {
	case message == "listening" && a["http"] == "true", message == "http listening":
		return Line{"SERVER", notice, "Listening for HTTP on " + listenerText(a)}, true
	case message == "listening":
		return Line{"SERVER", notice, "Listening on " + listenerText(a)}, true
	case message == "connection opened":
		return Line{"ROUTER_CORE", info, fmt.Sprintf(
			"[C%s] Connection Opened: dir=%s host=%s vhost=%s encrypted=%s auth=%s user=%s container_id=%s props=",
			a["connection"], cmp.Or(a["direction"], "in"), a["remote"], a["tenant"], strings.Replace(cmp.Or(a["tls"], "no"), "TLS ", "TLSv", 1),
			cmp.Or(a["mechanism"], "no"), a["user"], a["container"])}, true
	case message == "connection closed":
		return Line{"ROUTER_CORE", info, "[C" + a["connection"] + "] Connection Closed"}, true
	case message == "routes changed":
		return Line{"ROUTER_LS", info, "Computed next hops: " + nextHopsText(a["next_hops"])}, true
	case strings.HasPrefix(message, "draining:"):
		return Line{"SERVER", notice, "Shut Down"}, true // the ports are free by now
	}
	return Line{}, false
}

// listenerText names the listener only if its port was not known beforehand.
func listenerText(a attributes) string {
	configured := a["configured"]
	if configured != "" && !strings.HasSuffix(configured, ":0") {
		return configured
	}
	address := a["address"]
	if configured != "" {
		address = strings.TrimSuffix(configured, "0") + address[strings.LastIndexByte(address, ':')+1:]
	}
	if a["name"] != "" {
		address += " (" + a["name"] + ")"
	}
	return address
}

// nextHopsText turns "B/B C/B" into "{'B': 'B', 'C': 'B'}". An id holds no slash and no blank.
func nextHopsText(hops string) string {
	pairs := strings.Fields(hops)
	for i, pair := range pairs {
		pairs[i] = "'" + strings.Replace(pair, "/", "': '", 1) + "'"
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func moduleOf(message string, a attributes) string {
	switch {
	case a[moduleKey] != "":
		return a[moduleKey]
	case a["peer"] != "", strings.HasPrefix(message, "mesh "):
		return "ROUTER_LS"
	case a["vhost"] != "":
		return "POLICY"
	case a["connector"] != "":
		return "CONN_MGR"
	case a["connection"] != "", a["remote"] != "":
		return "SERVER"
	}
	return "ROUTER"
}

func quoteIfNeeded(value string) string {
	if value == "" || strings.ContainsAny(value, ` "=`) {
		return strconv.Quote(value)
	}
	return value
}

// escapeControls keeps a peer's text from starting a line of its own, or from commanding a terminal.
func escapeControls(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
