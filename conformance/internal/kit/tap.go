package kit

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// shortestMessage tells a message, which names a path or describes a node, from
// the pings and acknowledgements of its protocol.
const shortestMessage = 32

// A way is the direction in which a message travels.
type way string

const (
	request way = "request"
	reply   way = "reply"
)

// A tap is a TCP proxy that counts one client's messages, and breaks a chosen
// one. Package proxy breaks traffic for a time, which cannot single out the
// third round trip of a commit.
type tap struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	seen  map[way]int
	trap  *wireTrap
	pipes []*pipe
	late  []func()
}

// A wireFault takes the place of a message's delivery, and says whether the
// connection goes on.
type wireFault func(p *pipe, message []byte) (alive bool)

type wireTrap struct {
	way   way
	nth   int
	fault wireFault
}

// A pipe is one connection through a tap.
type pipe struct {
	client, server net.Conn
	answered       chan struct{} // closed once replies have stopped
}

func (e *Env) newTap() *tap {
	t := &tap{seen: map[way]int{}}
	t.ctx, t.stop = context.WithCancel(context.Background())
	e.Cleanup(func() {
		t.stop()
		t.running.Wait()
	})
	return t
}

// listen returns a loopback address that leads to upstream.
func (t *tap) listen(upstream string) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	t.closeAtEnd(listener)
	t.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			t.closeAtEnd(client)
			t.running.Go(func() { t.serve(client, upstream) })
		}
	})
	return listener.Addr().String()
}

func (t *tap) closeAtEnd(c io.Closer) {
	t.running.Go(func() {
		<-t.ctx.Done()
		c.Close()
	})
}

func (t *tap) serve(client net.Conn, upstream string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(t.ctx, "tcp", upstream)
	if err != nil {
		return
	}
	t.closeAtEnd(server)
	p := &pipe{client, server, make(chan struct{})}
	t.locked(func() { t.pipes = append(t.pipes, p) })
	t.running.Go(func() {
		defer close(p.answered)
		t.carry(p, reply, server, client)
	})
	t.carry(p, request, client, server)
}

func (t *tap) carry(p *pipe, w way, from, to net.Conn) {
	buf := make([]byte, 16<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			to.Close()
			return
		}
		if fault := t.spring(w, n); fault != nil && !fault(p, buf[:n]) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			from.Close()
			return
		}
	}
}

// spring counts a message, and returns the fault that is set for it, or nil.
func (t *tap) spring(w way, size int) (fault wireFault) {
	if size < shortestMessage {
		return nil
	}
	t.locked(func() {
		t.seen[w]++
		if trap := t.trap; trap != nil && trap.way == w && trap.nth == t.seen[w] {
			fault = trap.fault
		}
	})
	return fault
}

// arm sets the trap, or with nil removes it.
func (t *tap) arm(trap *wireTrap) { t.locked(func() { t.trap = trap }) }

// lap returns the counts, and starts them from zero again.
func (t *tap) lap() (seen map[way]int) {
	t.locked(func() { seen, t.seen = t.seen, map[way]int{} })
	return seen
}

// lose discards a message, and closes its connection so that nobody need wait for a timeout.
func (t *tap) lose(p *pipe, _ []byte) bool {
	p.client.Close()
	p.server.Close()
	return false
}

// reset sends a request, and at once resets all of the client's connections.
func (t *tap) reset(p *pipe, message []byte) bool {
	_, _ = p.server.Write(message) // it may or may not arrive
	t.locked(func() {
		for _, p := range t.pipes {
			_ = p.client.(*net.TCPConn).SetLinger(0) // fails only if closed already
			t.lose(p, nil)
		}
	})
	return false
}

// delay hangs up on the client, and keeps its request for [tap.deliver].
func (t *tap) delay(p *pipe, message []byte) bool {
	message = bytes.Clone(message)
	t.locked(func() {
		t.late = append(t.late, func() {
			_, _ = p.server.Write(message) // the server may have hung up
			select {
			case <-p.answered:
			case <-time.After(Moment): // not every request has an answer
			}
		})
	})
	p.client.Close()
	return false
}

// deliver sends the late requests, and gives the server time to act on them.
func (t *tap) deliver() {
	var late []func()
	t.locked(func() { late, t.late = t.late, nil })
	for _, send := range late {
		send()
	}
}

func (t *tap) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}
