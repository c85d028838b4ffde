package proxy

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

const (
	// A direction queues at most maxChunks reads of chunkSize; then its sender waits.
	chunkSize = 32 << 10
	maxChunks = 1024

	// Servers abandon the requests of a client that has gone. So a close that
	// was held up stays this far behind them, and a late request takes effect.
	lateCloseGap = 200 * time.Millisecond
)

// A link is one client's connection through the proxy.
type link struct {
	proxy  *Proxy
	client net.Conn
	cancel context.CancelFunc
	lost   [2]bool // by direction, whether bytes were dropped; guarded by proxy.mu
}

// A chunk is the result of one read. No data marks the end of the stream.
type chunk struct {
	data []byte
	due  time.Time
}

func (l *link) abort() {
	l.cancel()
	l.client.Close()
}

// run returns when both directions have ended, or ctx has.
func (l *link) run(ctx context.Context) {
	fromClient := l.receive(ctx, l.client)
	// A server must not learn of a connection that began behind a cut.
	l.awaitRelease(ctx, requests)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", l.proxy.upstream)
	if err != nil {
		return
	}
	l.proxy.running.Go(func() {
		<-ctx.Done()
		server.Close()
	})

	var both sync.WaitGroup
	both.Go(func() { l.deliver(ctx, requests, fromClient, server) })
	both.Go(func() { l.deliver(ctx, replies, l.receive(ctx, server), l.client) })
	both.Wait()
}

// receive reads ahead of delivery, as the kernel may discard what is unread
// when a sender hangs up.
func (l *link) receive(ctx context.Context, from net.Conn) <-chan chunk {
	chunks := make(chan chunk, maxChunks)
	l.proxy.running.Go(func() {
		defer close(chunks)
		buf := make([]byte, chunkSize)
		for {
			n, _ := from.Read(buf) // a TCP read returns bytes or an error, never both
			select {
			case chunks <- chunk{bytes.Clone(buf[:n]), time.Now().Add(l.proxy.oneWayDelay())}:
			case <-ctx.Done():
				return
			}
			if n == 0 {
				return
			}
		}
	})
	return chunks
}

func (l *link) deliver(ctx context.Context, d direction, chunks <-chan chunk, to net.Conn) {
	var released time.Time
	for c := range chunks {
		sleepUntil(ctx, c.due)
		if l.awaitRelease(ctx, d) {
			released = time.Now()
		}
		switch {
		case l.drops(d):
			continue
		case ctx.Err() != nil:
			return
		case len(c.data) == 0:
			sleepUntil(ctx, released.Add(lateCloseGap))
			_ = to.(*net.TCPConn).CloseWrite() // fails only if the receiver has gone too
			return
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
	}
	<-ctx.Done() // the close was dropped, so the receiver hears nothing until Heal
}

// awaitRelease waits while direction d is held, and reports whether it was.
func (l *link) awaitRelease(ctx context.Context, d direction) (held bool) {
	for ctx.Err() == nil {
		l.proxy.mu.Lock()
		f, changed := l.proxy.fates[d], l.proxy.changed
		l.proxy.mu.Unlock()
		if f != hold {
			break
		}
		held = true
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return held
}

// drops reports whether the next chunk is lost, as is all that follows a lost one.
func (l *link) drops(d direction) bool {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.lost[d] = l.lost[d] || l.proxy.fates[d] == drop
	return l.lost[d]
}

func sleepUntil(ctx context.Context, t time.Time) {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
