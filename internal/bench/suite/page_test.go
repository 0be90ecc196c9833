package main

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageHasTheLatestResultOfEachRow(t *testing.T) {
	dir := t.TempDir()
	resultsFile, page := filepath.Join(dir, "new", "results.json"), filepath.Join(dir, "speed.md")
	rivalled := figure{Value: 50, RabbitMQ: 2, Details: []detail{{"Relay", "9/s"}, {"RabbitMQ", "2%"}}}
	rows := []row{
		{"a", "First `<&>`", atLeast(60, percent), giving(rivalled, nil)},
		{"b", "Second", noTarget(percent), giving(figureOf(25, detail{"Relay", "8/s"}), nil)},
		{"c", "Third", atLeast(10, percent), giving(figureOf(20), nil)},
		{"d", "Fourth", atLeast(10, percent), nil},
	}
	_, err := measureInto(t, resultsFile, rows[0], rows[2])
	require.NoError(t, err)
	rows[2].measure = giving(figure{}, errors.New("lost one"))
	_, err = measureInto(t, resultsFile, rows[1], rows[2])
	require.Error(t, err)

	require.NoError(t, os.WriteFile(page, []byte("Before.\n<!-- bench:speed -->\nold\n<!-- /bench -->\nAfter $1.\n"), 0o600))
	kept, err := loadResults(resultsFile)
	require.NoError(t, err)
	require.NoError(t, writePage(page, []table{{speedTable, "Load", "Share", rows}}, kept))

	text, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, "Before.\n<!-- bench:speed -->\n"+
		"| Load | Share | Target | Relay | RabbitMQ |\n"+
		"|---|---|---|---|---|\n"+
		"| First `<&>` | 50.0% | ≥ 60%, missed | 9/s | 2% |\n"+
		"| Second | 25.0% |  | 8/s |  |\n"+
		"| Third | FAILED | ≥ 10% |  |  |\n"+
		"| Fourth | not measured | ≥ 10% |  |  |\n"+
		"<!-- /bench -->\nAfter $1.\n", string(text))

	var svg struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Class string `xml:"class,attr"`
			Width int    `xml:"width,attr"`
		} `xml:"rect"`
	}
	text, err = os.ReadFile(filepath.Join(dir, "speed.svg"))
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(text, &svg))
	assert.Contains(t, svg.Texts, "First <&>")
	assert.NotContains(t, svg.Texts, "Third", "it has no value")
	widths := map[string][]int{}
	for _, r := range svg.Rects {
		widths[r.Class] = append(widths[r.Class], r.Width)
	}
	assert.Equal(t, []int{plotWidth / 2, plotWidth / 4}, widths["ours"][1:], "after the legend's")
	assert.Equal(t, []int{plotWidth / 50}, widths["rabbitmq"][1:])
	assert.Len(t, widths["target"][1:], 1)
}

func TestMistakesInAPageAreRefused(t *testing.T) {
	for page, want := range map[string]string{
		"Prose alone.\n":                       "no place is marked",
		"<!-- bench:sped -->\n<!-- /bench -->": `no table "sped"`,
		"<!-- bench:speed -->\nProse.\n<!-- bench:speed -->\n<!-- /bench -->": "has no end",
	} {
		_, err := fill(page, []part{{name: speedTable}})
		assert.ErrorContains(t, err, want)
	}
}
