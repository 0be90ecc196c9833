package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/signalbox-router/signalbox/internal/client"
)

func TestPasswdHashesTheFirstLine(t *testing.T) {
	t.Parallel()
	got := invocation{stdin: strings.NewReader(" s3 cret \r\nmore\n")}.run("passwd")
	require.Equal(t, exitSuccess, got.status, got.stderr)
	assert.Empty(t, got.stderr)
	assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(strings.TrimSuffix(got.stdout, "\n")), []byte(" s3 cret ")))

	for _, input := range []string{"a", "a\n", "a\r\n", "\uFEFFa\n"} {
		line, err := client.ReadPassword(strings.NewReader(input))
		require.NoError(t, err)
		assert.Equal(t, "a", string(line))
	}
}

func TestPasswdRefusesWithoutQuoting(t *testing.T) {
	for input, want := range map[string]string{
		"": "empty", "\r\ns3cret": "empty", "s3cret\x00": "NUL", strings.Repeat("s3cret", 13): "72 bytes", strings.Repeat("s3cret", 1000): "too long",
	} {
		got := invocation{stdin: strings.NewReader(input)}.run("passwd")
		assert.Equal(t, exitUsage, got.status)
		assert.Contains(t, got.stderr, want)
		assert.NotContains(t, got.stdout+got.stderr, "s3cret")
	}
	got := invocation{}.run("passwd", "s3cret")
	assert.Equal(t, exitUsage, got.status)
	assert.NotContains(t, got.stderr, "s3cret")
}
