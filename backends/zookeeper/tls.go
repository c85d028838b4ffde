package zookeeper

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/quorate-go/quorate/coord/driver"
)

func handshakeTLS(ctx context.Context, socket net.Conn, addr string, config *tls.Config) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(addr)
	}
	conn := tls.Client(socket, config)
	err := conn.HandshakeContext(ctx)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, err
	case !hungUp(err):
		return nil, fmt.Errorf("%w: TLS: %w", driver.ErrDenied, err)
	case speaksPlainText(ctx, addr):
		return nil, fmt.Errorf("%w: the server does not use TLS on this port", driver.ErrDenied)
	}
	return nil, fmt.Errorf("TLS: %w", err)
}

// hungUp tells a broken connection from a refusal by either end's TLS.
func hungUp(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// speaksPlainText tells a server without TLS from one that is restarting: both
// hang up on a handshake, but only the first answers a four-letter command.
func speaksPlainText(ctx context.Context, addr string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, "srvr")
	var answer [1]byte
	n, _ := conn.Read(answer[:])
	return n == 1 && answer[0] >= ' ' // a TLS alert starts with a control character
}

// speaksTLS does the same for a server that hangs up on plain text.
func speaksTLS(ctx context.Context, addr string) bool {
	conn, err := new(tls.Dialer).DialContext(ctx, "tcp", addr)
	if err == nil {
		_ = conn.(*tls.Conn).NetConn().Close()
		return true
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || alerted(err)
}

// alerted reports whether the server's TLS refused us.
func alerted(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

// explain adds the likely cause to a failure to read the server's first frame.
func (d *dialer) explain(ctx context.Context, addr string, err error) error {
	switch {
	case alerted(err): // TLS 1.3 refuses a client's certificate this late
		return fmt.Errorf("%w: TLS: %w", driver.ErrDenied, err)
	case d.tls == nil && d.ttl == 0 && speaksTLS(ctx, addr):
		return fmt.Errorf("%w: the server uses TLS on this port, so the scheme must be zk+tls", driver.ErrDenied)
	case hungUp(err):
		return fmt.Errorf("the server hung up, as it does without a quorum or past maxClientCnxns: %w", err)
	}
	return err
}
