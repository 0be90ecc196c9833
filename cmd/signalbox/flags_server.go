package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/signalbox-router/signalbox/internal/client"
)

const (
	urlVariable = "SIGNALBOX_URL"
	defaultURL  = "amqp://127.0.0.1:5672"
)

// serverFlags say which server a client command talks to, and as whom.
type serverFlags struct {
	url   string
	files client.CredentialFiles
}

func (f *serverFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	// The variable is not the flag's default, or --help would show its password.
	flags.StringVar(&f.url, "url", "",
		"the server's `URL`: amqp[s]://[user[:password]@]host[:port] (default $"+urlVariable+", else "+defaultURL+")")
	flags.StringVar(&f.files.Password, "password-file", "", "read the password of the URL's user from the first line of this `file`")
	flags.StringVar(&f.files.CA, "ca", "", "trust the authorities in this PEM `file`, in place of the system's")
	flags.StringVar(&f.files.Cert, "cert", "", "present the certificate in this PEM `file`; with no user in the URL, it names the user")
	flags.StringVar(&f.files.CertKey, "cert-key", "", "the PEM `file` of that certificate's key (default: the file of --cert)")
}

// server reads the files that the flags name.
func (f *serverFlags) server() (client.Server, error) {
	if f.url == "" {
		return f.serverAt("$"+urlVariable, cmp.Or(os.Getenv(urlVariable), defaultURL))
	}
	return f.serverAt("--url", f.url)
}

func (f *serverFlags) serverAt(source, url string) (client.Server, error) {
	server, err := client.ParseURL(url)
	if err != nil {
		return server, usageError(fmt.Errorf("%s: %w", source, err))
	}
	server, err = server.With(f.files)
	return server, usageError(err)
}

// renewed returns a server that was read earlier, with what its files hold now, so that a command
// that runs for months outlives a certificate or a password. A file that is being replaced is no failure.
func (f *serverFlags) renewed(earlier client.Server) client.Server {
	if f.files.Rereadable() {
		if server, err := f.server(); err == nil {
			return server
		}
	}
	return earlier
}
