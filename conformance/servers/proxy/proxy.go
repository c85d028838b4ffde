// Package proxy is a loopback TCP proxy that injects network faults.
//
// A fault applies to old and new connections alike until [Proxy.Heal].
// Requests are the bytes that a client sends, and replies those of the server.
// The close of a connection travels, or fails to, like any other byte.
package proxy

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"
)

// A fate is what becomes of the bytes that travel in one direction.
type fate int

const (
	pass fate = iota
	hold
	drop
)

type direction int

const (
	requests direction = iota
	replies
)

// A Proxy forwards connections to one server. It is safe for concurrent use.
type Proxy struct {
	upstream string
	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	fates   [2]fate       // by direction
	changed chan struct{} // closed and replaced when fates changes
	delay   time.Duration
	links   map[*link]struct{}
	closed  bool
}

// New starts a proxy to upstream, a host:port, on a free loopback port.
func New(upstream string) (*Proxy, error) {
	if _, _, err := net.SplitHostPort(upstream); err != nil {
		return nil, fmt.Errorf("proxy: upstream: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	p := &Proxy{
		upstream: upstream,
		listener: listener,
		changed:  make(chan struct{}),
		links:    map[*link]struct{}{},
	}
	p.running.Go(p.accept)
	return p, nil
}

// Addr returns the host:port that clients dial.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Cut silently holds all traffic. New connections are accepted and hear nothing.
func (p *Proxy) Cut() { p.set(hold, requests, replies) }

// HoldRequests keeps requests until [Proxy.Heal], which delivers them even if
// their client has hung up meanwhile.
func (p *Proxy) HoldRequests() { p.set(hold, requests) }

// DropRequests discards requests.
func (p *Proxy) DropRequests() { p.set(drop, requests) }

// DropReplies discards replies, so the server acts and the client never learns.
func (p *Proxy) DropReplies() { p.set(drop, replies) }

// Heal ends every fault but [Proxy.Delay]. Held bytes flow, as after TCP
// retransmission. A connection that lost bytes is closed, because TCP never
// delivers a stream with a gap.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.lost != [2]bool{} {
			l.abort()
		}
	}
	p.setLocked(pass, requests, replies)
}

// Reset closes all connections and discards their held bytes.
// A fault in force stays in force.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.abort()
	}
}

// Delay adds d to every round trip, half each way, without limiting
// throughput. Delay(0) ends it.
func (p *Proxy) Delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d
}

// Close closes all connections and waits for the proxy's goroutines.
// Further calls do nothing.
func (p *Proxy) Close() error {
	defer p.running.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	for l := range p.links {
		l.abort()
	}
	return p.listener.Close()
}

func (p *Proxy) set(f fate, directions ...direction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setLocked(f, directions...)
}

func (p *Proxy) setLocked(f fate, directions ...direction) {
	for _, d := range directions {
		p.fates[d] = f
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Proxy) oneWayDelay() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.delay / 2
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.serve(client)
	}
}

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		client.Close()
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{proxy: p, client: client, cancel: cancel}
	p.links[l] = struct{}{}
	p.running.Go(func() {
		l.run(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		l.abort()
		delete(p.links, l)
	})
}
