package router

// A TLSConfig names PEM files. They are read again when they change.
type TLSConfig struct {
	// CertFile holds the router's certificate, and then any intermediate ones.
	CertFile string `toml:"cert_file"`

	// KeyFile holds that certificate's private key, unencrypted.
	KeyFile string `toml:"key_file"`

	// CAFile holds the authorities that peers are verified against.
	CAFile string `toml:"ca_file"`
}
