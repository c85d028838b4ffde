package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	defaultPort = 2379
	// window is the most that gRPC would let its flow control grow to. Left to
	// find that out, it follows nearly every reply with a ping.
	window = 16 << 20
)

// A route says how to reach a cluster.
type route struct {
	endpoints []string
	login     *login
	// dial prepares a connection to one endpoint, for use until life ends.
	dial func(life context.Context, endpoint string) (*grpc.ClientConn, error)
	// mismatch, if set, looks for a lasting reason why an endpoint hung up.
	mismatch func(ctx context.Context, endpoint string) error
}

// configuredRoute follows cfg, and etcdctl's variables where cfg is silent.
func configuredRoute(cfg driver.Config) (route, error) {
	if err := applyEndpointsVariable(&cfg); err != nil {
		return route{}, err
	}
	endpoints, err := cfg.Addrs(defaultPort)
	if err != nil {
		return route{}, err
	}
	files := driver.TLSFiles{
		CACert: os.Getenv("ETCDCTL_CACERT"),
		Cert:   os.Getenv("ETCDCTL_CERT"),
		Key:    os.Getenv("ETCDCTL_KEY"),
	}
	// Whoever names certificates does not expect plain text.
	cfg.Secure = cfg.Secure || files != driver.TLSFiles{}
	tlsConfig, err := cfg.TLSConfig(files)
	if err != nil {
		return route{}, err
	}
	login, err := configuredLogin(cfg)
	if err != nil {
		return route{}, err
	}
	t := transport{tlsConfig}
	return route{endpoints: endpoints, login: login, dial: t.dial, mismatch: t.mismatch}, nil
}

func applyEndpointsVariable(cfg *driver.Config) error {
	list := os.Getenv("ETCDCTL_ENDPOINTS")
	if len(cfg.Hosts) > 0 || list == "" {
		return nil
	}
	hosts := strings.NewReplacer("http://", "", "https://", "", "/,", ",").Replace(list + ",")
	parsed, err := driver.ParseURL("etcd://" + hosts)
	if err != nil || strings.ContainsAny(hosts, "/?@") {
		return fmt.Errorf("%w: ETCDCTL_ENDPOINTS must be a list like https://host1:2379,host2:2379", driver.ErrConfig)
	}
	cfg.Hosts = parsed.Hosts
	cfg.Secure = cfg.Secure || strings.Contains(list, "https://")
	return nil
}

// A transport is TCP, with TLS unless its config is nil.
type transport struct{ config *tls.Config }

func (t transport) dial(life context.Context, endpoint string) (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if t.config != nil {
		security = credentials.NewTLS(t.config)
	}
	connect := func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint)
		if err == nil {
			// Left to itself, gRPC spends seconds on a goodbye to a frozen peer.
			context.AfterFunc(life, func() { conn.Close() })
		}
		return conn, err
	}
	return grpc.NewClient("passthrough:///"+url.PathEscape(endpoint),
		grpc.WithTransportCredentials(security), grpc.WithContextDialer(connect),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window))
}

// mismatch reports a server that speaks TLS when we do not, or the reverse.
// Such a server just hangs up, as a restarting one would, so the only way to
// tell is to greet it the other way. No credential is sent.
func (t transport) mismatch(ctx context.Context, endpoint string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint)
	if err != nil {
		return nil //nolint:nilerr // A server that is down does not mismatch.
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	switch {
	case t.config == nil && speaksTLS(ctx, conn):
		return fmt.Errorf("%w: the server expects TLS: use etcd+tls://", driver.ErrDenied)
	case t.config != nil && speaksPlainText(conn):
		return fmt.Errorf("%w: the server does not speak TLS, which the URL, an option or an ETCDCTL variable asks for", driver.ErrDenied)
	}
	return nil
}

func speaksTLS(ctx context.Context, conn net.Conn) bool {
	err := tls.Client(conn, &tls.Config{ServerName: "etcd.invalid", NextProtos: []string{"h2"}}).HandshakeContext(ctx)
	_, sentCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return err == nil || sentCertificate
}

func speaksPlainText(conn net.Conn) bool {
	const (
		settingsFrame = 4
		greeting      = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	)
	if _, err := conn.Write([]byte(greeting)); err != nil {
		return false
	}
	var frame [9]byte
	n, _ := conn.Read(frame[:])
	return n == len(frame) && frame[0] == 0 && frame[3] == settingsFrame
}
