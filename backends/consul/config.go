package consul

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	defaultPort    = 8500
	defaultTLSPort = 8501

	// These share an agent's 200 connections with the calls; see gate.
	defaultBlockingQueries = 64
	maxIdlePollConns       = 8
)

// options are the URL options that only this backend has.
type options struct {
	agentSessions   bool
	blockingQueries int
}

func parseOptions(cfg driver.Config) (options, error) {
	if err := cfg.CheckParams("sessions", "blocking_queries"); err != nil {
		return options{}, err
	}
	sessions := cmp.Or(cfg.Params["sessions"], "catalog")
	if sessions != "catalog" && sessions != "agent" {
		return options{}, fmt.Errorf(`%w: URL option "sessions" must be catalog or agent`, driver.ErrConfig)
	}
	queries, err := strconv.Atoi(cmp.Or(cfg.Params["blocking_queries"], strconv.Itoa(defaultBlockingQueries)))
	if err != nil || queries < 0 {
		return options{}, fmt.Errorf(`%w: URL option "blocking_queries" must be a number, 0 or more`, driver.ErrConfig)
	}
	return options{agentSessions: sessions == "agent", blockingQueries: queries}, nil
}

// An endpoint says where the agents are and how to reach them.
type endpoint struct {
	addrs  []string
	socket string // a Unix socket to dial in place of the address
	tls    *tls.Config
}

// resolveEndpoint lays cfg over the environment, which can turn TLS on but
// never off.
func resolveEndpoint(cfg driver.Config) (e endpoint, err error) {
	ssl, err := strconv.ParseBool(cmp.Or(os.Getenv(api.HTTPSSLEnvName), "false"))
	if err != nil {
		return e, fmt.Errorf("%w: %s must be true or false", driver.ErrConfig, api.HTTPSSLEnvName)
	}
	cfg.Secure = cfg.Secure || ssl
	if addr := os.Getenv(api.HTTPAddrEnvName); addr != "" && len(cfg.Hosts) == 0 {
		if socket, ok := strings.CutPrefix(addr, "unix://"); ok {
			e.socket, addr = socket, "localhost"
		}
		addr, https := strings.CutPrefix(strings.TrimPrefix(addr, "http://"), "https://")
		parsed, err := driver.ParseURL("consul://" + addr)
		if err != nil || parsed.Namespace != "/" {
			return e, fmt.Errorf("%w: %s must be [http[s]://]host[:port] or unix://file", driver.ErrConfig, api.HTTPAddrEnvName)
		}
		cfg.Hosts, cfg.Secure = parsed.Hosts, cfg.Secure || https
	}
	if e.tls, err = resolveTLS(cfg); err != nil {
		return e, err
	}
	port := defaultPort
	if e.tls != nil {
		port = defaultTLSPort
	}
	e.addrs, err = cfg.Addrs(port)
	return e, err
}

func resolveTLS(cfg driver.Config) (*tls.Config, error) {
	config, err := cfg.TLSConfig(driver.TLSFiles{
		CACert:     os.Getenv(api.HTTPCAFile),
		Cert:       os.Getenv(api.HTTPClientCert),
		Key:        os.Getenv(api.HTTPClientKey),
		ServerName: os.Getenv(api.HTTPTLSServerName),
	})
	if config == nil {
		return nil, err
	}
	// HTTP/2 would put renewals on the same connection as everything else.
	config.NextProtos = nil
	if dir := os.Getenv(api.HTTPCAPath); dir != "" && cfg.TLS == nil && config.RootCAs == nil {
		loaded, err := api.SetupTLSConfig(&api.TLSConfig{CAPath: dir})
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", driver.ErrConfig, api.HTTPCAPath, err)
		}
		config.RootCAs = loaded.RootCAs
	}
	return config, nil
}

// httpClient returns a client with a pool of connections of its own. It never
// repeats a transaction: net/http replays no PUT that it began to write, and
// redirects are not followed.
func (e endpoint) httpClient(g *gate, maxConns, maxIdle int) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
				return g.dial(func() (net.Conn, error) { return e.dial(ctx, network, addr) })
			},
			TLSClientConfig:     e.tls,
			TLSHandshakeTimeout: dialTimeout,
			MaxConnsPerHost:     maxConns,
			MaxIdleConnsPerHost: maxIdle,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true, // costs the agent more than a listing does
		},
	}
}

const dialTimeout = 10 * time.Second

func (e endpoint) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if e.socket != "" {
		network, addr = "unix", e.socket
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, addr)
}

// agentsFor prepares clients for the hosts of cfg. It makes no connection.
func agentsFor(cfg driver.Config) (*agents, error) {
	e, err := resolveEndpoint(cfg)
	if err != nil {
		return nil, err
	}
	a := &agents{}
	if err := a.credentials.resolve(cfg); err != nil {
		return nil, err
	}
	for _, addr := range e.addrs {
		if err := a.add(e, addr); err != nil {
			a.close()
			return nil, err
		}
	}
	return a, nil
}

func (a *agents) add(e endpoint, addr string) error {
	scheme := "http"
	if e.tls != nil {
		scheme = "https"
	}
	g := a.joinGate(addr)
	calls, renewals, polls := e.httpClient(g, maxSessionCalls, maxSessionCalls), e.httpClient(g, 0, 1), e.httpClient(g, 0, maxIdlePollConns)
	g.addSpare(a, calls, polls)
	var clients []*api.Client
	for _, pool := range []*http.Client{calls, renewals, polls} {
		client, err := api.NewClient(&api.Config{
			Address: addr, Scheme: scheme, HttpClient: pool,
			HttpAuth: a.credentials.basic, Token: a.credentials.token(),
		})
		if err != nil {
			return fmt.Errorf("%w: %w", driver.ErrConfig, err)
		}
		a.pools, clients = append(a.pools, pool), append(clients, client)
	}
	a.all = append(a.all, agent{addr: addr, calls: clients[0], renewals: clients[1], polls: clients[2], gate: g})
	return nil
}
