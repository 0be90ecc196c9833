package admission

import (
	"crypto/tls"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

func handshakeConfig(t *testing.T, config *tls.Config) *tls.Config {
	t.Helper()
	config, err := config.GetConfigForClient(&tls.ClientHelloInfo{})
	require.NoError(t, err)
	return config
}

func TestServerFollowsItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := certtest.NewAuthority(t)
		files, second, third := authority.IssueServer(), authority.IssueServer(), authority.IssueServer()
		var log strings.Builder
		server, err := TLSProfile{TLSFiles: TLSFiles(files)}.Server(slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		config := server.Config(false)
		served := func() []byte { return handshakeConfig(t, config).Certificates[0].Leaf.Raw }

		old := files.Load(t).Leaf.Raw
		require.NoError(t, os.Rename(second.Cert, files.Cert))
		assert.Equal(t, old, served(), "half a pair is of no use")
		assert.Equal(t, old, served())
		assert.Equal(t, 1, strings.Count(log.String(), "unusable"))
		require.NoError(t, os.Rename(second.Key, files.Key))
		old = files.Load(t).Leaf.Raw
		assert.Equal(t, old, served(), "the next handshake has the whole one")
		assert.Equal(t, 1, strings.Count(log.String(), "serving a new certificate"))

		for range looksPerPeriod {
			served()
		}
		files.Replace(t, third)
		assert.Equal(t, old, served(), "a crowd does not read the files each time")
		time.Sleep(lookPeriod)
		assert.Equal(t, files.Load(t).Leaf.Raw, served())
	})
}

func TestServerAsksForCertificatesOnlyWithItsOwnAuthority(t *testing.T) {
	files := TLSFiles(certtest.NewAuthority(t).IssueServer())
	policy := func(files TLSFiles, wanted bool) tls.ClientAuthType {
		server, err := TLSProfile{TLSFiles: files}.Server(slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		return handshakeConfig(t, server.Config(wanted)).ClientAuth
	}
	assert.Equal(t, tls.VerifyClientCertIfGiven, policy(files, true))
	assert.Equal(t, tls.NoClientCert, policy(files, false))
	assert.Equal(t, tls.NoClientCert, policy(TLSFiles{Cert: files.Cert, Key: files.Key}, true))

	_, err := TLSProfile{TLSFiles: TLSFiles{CA: files.CA}}.Server(nil)
	assert.ErrorContains(t, err, "needs cert_file and key_file")
}
