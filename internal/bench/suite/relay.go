package main

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// startRelay runs a relay until the fleet ends. Given a client's TLS configuration, it has the fleet's certificate.
func (f *fleet) startRelay(ctx context.Context, secure *tls.Config) (server bench.Server, _ error) {
	certificateDir := ""
	if secure != nil {
		certificateDir = f.dir
	}
	command, err := helperCommand(relayRole, certificateDir)
	if err != nil {
		return server, err
	}
	server, f.stopRelay, err = bench.RelayCommand(command).Start(ctx)
	server.SendAt.TLS = secure
	return server, err
}

func beRelay(ctx context.Context, certificateDir string) error {
	var secure *tls.Config
	if certificateDir != "" {
		pair, err := tls.LoadX509KeyPair(filepath.Join(certificateDir, certFile), filepath.Join(certificateDir, keyFile))
		if err != nil {
			return err
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return bench.RunRelay(ctx, secure, os.Stdin, os.Stdout)
}
