// Package rpc serves a client's nodes and recipes to programs in other
// languages, over gRPC and as JSON over HTTP. It is what "coordctl serve" runs.
//
// The service is defined in proto/quorate/v1/quorate.proto, and package
// quoratev1 has its Go types and client. A server listens on loopback unless it
// has TLS and a way to tell who is calling, and never answers a web page.
package rpc

//go:generate ../tools/protoc/generate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/rpc/internal/service"
)

// DefaultAddress is where "coordctl serve" listens unless told otherwise.
const DefaultAddress = "127.0.0.1:7460"

// The limits that docs/serve.md states.
const (
	maxConnections  = 4096
	maxHeaderBytes  = 16 << 10
	readTimeout     = 10 * time.Second
	writeTimeout    = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 5 * time.Second
)

// A Server has a socket on which to serve a client.
type Server struct {
	settings
	listener net.Listener
}

// Listen opens a TCP socket at address, a host and port. Unless the host is a
// loopback address, it fails with [coord.ErrConfig] without [WithTLS] and either
// [WithToken] or verified client certificates.
func Listen(address string, options ...Option) (*Server, error) {
	s := &Server{}
	for _, option := range options {
		option(&s.settings)
	}
	// The address that is checked is the one that is bound, whatever DNS says next.
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w: %w", address, coord.ErrConfig, err)
	}
	if err := s.check(resolved.IP); err != nil {
		return nil, fmt.Errorf("listen on %s: %w: %w", address, coord.ErrConfig, err)
	}
	if s.listener, err = net.ListenTCP("tcp", resolved); err != nil {
		return nil, err
	}
	return s, nil
}

// Addr returns the address of the socket.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close closes the socket of a server that is not going to serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve serves c until ctx ends, and then returns nil. It closes the socket.
//
// Before it returns it ends all streams, and waits until each remote holder has
// released or run out of validity: at most 1.25 session TTLs. Do not close c
// before then, as that would pass on locks whose holders may still be at work.
func (s *Server) Serve(ctx context.Context, c *coord.Client) error {
	handler, drain := service.New(c)
	server := s.httpServer(handler, c.Logger())
	stopped := make(chan struct{})
	var failure error
	go func() {
		defer close(stopped)
		if s.tls == nil {
			failure = server.Serve(s.listener)
		} else {
			failure = server.ServeTLS(s.listener, "", "")
		}
	}()
	select {
	case <-ctx.Done():
	case <-stopped:
	}

	drain()
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(bounded) != nil {
		_ = server.Close() // the calls that are left are cancelled
	}
	<-stopped
	_ = s.Close() // ServeTLS leaves it open if it cannot start
	if errors.Is(failure, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serve on %v: %w", s.Addr(), failure)
}

func (s *Server) httpServer(handler http.Handler, logger *slog.Logger) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(s.tls == nil)
	return &http.Server{
		Handler:        s.gate(handler),
		TLSConfig:      s.tls,
		Protocols:      protocols,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		IdleTimeout:    idleTimeout,
		ConnState:      limitConnections(),
		ErrorLog:       slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		HTTP2: &http.HTTP2Config{
			// Streams must never crowd out the keep-alives that share their connection.
			MaxConcurrentStreams: 2 * service.MaxStreams,
			SendPingTimeout:      idleTimeout,
			WriteByteTimeout:     writeTimeout,
		},
	}
}

// limitConnections hangs up on those past the limit, rather than keep them waiting.
func limitConnections() func(net.Conn, http.ConnState) {
	var open atomic.Int32
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			open.Add(-1)
		} else if state == http.StateNew && open.Add(1) > maxConnections {
			_ = conn.Close()
		}
	}
}
