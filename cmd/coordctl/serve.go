package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/rpc"
)

const serveTokenVariable = "COORD_SERVE_TOKEN"

type serveFlags struct{ listen, tokenFile, cert, key, clientCA string }

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve nodes and recipes to other languages, over gRPC and JSON",
		Long: `Serve nodes, watches, locks, elections, counters and discovery over gRPC, and as
JSON over HTTP. Prints the URL at which it listens. See docs/serve.md.

An address other than loopback needs TLS, and a token or client certificates.
The token comes from --token-file or ` + serveTokenVariable + `.

On Ctrl-C or TERM it waits until remote holders have released or run out of time.`,
		Example: `  coordctl serve
  curl --json '{"path": "/hits", "delta": 1}' ` + rpc.DefaultAddress + `/quorate.v1.CoordService/AddCounter
  coordctl serve --listen :7460 --tls-cert cert.pem --tls-key key.pem --token-file token`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := f.open(cmd)
			if err != nil {
				return err
			}
			defer server.Close()
			return a.lasting(cmd, func(ctx context.Context, c *coord.Client) error {
				if err := printLines(a, []endpoint{f.endpoint(server)}, endpoint.String); err != nil {
					return err
				}
				defer context.AfterFunc(ctx, func() { note("stopping once remote holders have released or run out of time") })()
				return server.Serve(ctx, c)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", rpc.DefaultAddress, "the `host:port` to listen on; port 0 picks a free one")
	flags.StringVar(&f.tokenFile, "token-file", "", "admit only callers with the token in this `file` (default $"+serveTokenVariable+")")
	flags.StringVar(&f.cert, "tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` with that certificate's key")
	flags.StringVar(&f.clientCA, "client-ca", "", "admit only callers with a certificate from an authority in this PEM `file`")
	return cmd
}

type endpoint struct {
	URL string `json:"url"`
}

func (e endpoint) String() string { return e.URL }

func (f *serveFlags) endpoint(server *rpc.Server) endpoint {
	if f.cert != "" {
		return endpoint{"https://" + server.Addr().String()}
	}
	return endpoint{"http://" + server.Addr().String()}
}

func (f *serveFlags) open(cmd *cobra.Command) (*rpc.Server, error) {
	for _, name := range []string{"listen", "token-file", "tls-cert", "tls-key", "client-ca"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" { // an unset shell variable must not open the door
			return nil, usagef("--%s is empty", name)
		}
	}
	config, err := f.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := []rpc.Option{rpc.WithTLS(config)}
	if f.tokenFile != "" {
		token, err := os.ReadFile(f.tokenFile)
		if err != nil { // without the path, which may be the token itself by mistake
			return nil, usagef("cannot read --token-file: %w", errors.Unwrap(err))
		}
		options = append(options, rpc.WithToken(strings.TrimSpace(string(token))))
	} else if token, set := os.LookupEnv(serveTokenVariable); set {
		options = append(options, rpc.WithToken(token))
	}

	server, err := rpc.Listen(f.listen, options...)
	if errors.Is(err, coord.ErrConfig) {
		return nil, usagef("%w", err)
	} else if err != nil {
		return nil, advise(err, "Choose another address with --listen.")
	}
	return server, nil
}

// tlsConfig returns nil if no flag asks for TLS.
func (f *serveFlags) tlsConfig() (*tls.Config, error) {
	if f.cert == "" && f.key == "" && f.clientCA == "" {
		return nil, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, usagef("TLS needs both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, usagef("--tls-cert and --tls-key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if f.clientCA == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(f.clientCA)
	if err != nil {
		return nil, usagef("--client-ca: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, usagef("--client-ca: %s holds no PEM certificate", f.clientCA)
	}
	return config, nil
}
