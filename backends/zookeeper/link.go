package zookeeper

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/wake"
)

const (
	// Our request ids have this bit set, so the native client's never clash.
	ourXids  = 1 << 30
	eventXid = -1

	maxGreeting = 256
	maxReply    = 1 << 28
	spareBuffer = 64 << 10
)

// A link is one connection to a server. The native client takes it for a
// net.Conn, over which it opens or resumes the session and pings. Our requests
// travel in between, because that client has no contexts, persistent watches,
// containers in a multi or zxids, and cannot keep pipelined requests in order.
//
// A server answers the requests of a link in the order of send. A request never
// moves to another link.
type link struct {
	net.Conn
	life   context.Context
	fail   context.CancelCauseFunc // closes the connection
	dialed time.Time
	ttl    time.Duration // as the server granted it

	// Only the native client's reading goroutine uses these.
	in      *bufio.Reader
	greet   func(greeting []byte, err error) error // nil after the first frame
	natives []byte                                 // what it has yet to read

	mu     sync.Mutex
	out    []byte
	queued chan struct{}
	xid    int32
	calls  map[int32]*call

	barriers barriers
	watchers watchers
}

// A call is a request whose reply may be yet to come.
type call struct {
	link   *link
	unsent error // why the request never left
	done   chan struct{}
	zxid   int64
	code   code
	body   []byte
}

// send queues r and returns at once.
func (l *link) send(r request) *call {
	c := &call{link: l, done: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		c.unsent = errLost
		return c
	}
	l.xid = (l.xid+1)%ourXids | ourXids
	out := r.appendFrame(l.out, l.xid)
	if size := len(out) - len(l.out) - 4; size > maxRequest {
		c.unsent = fmt.Errorf("%w: the request has %d bytes, and the limit is %d", driver.ErrTooLarge, size, maxRequest)
		return c
	}
	l.out, l.calls[l.xid] = out, c
	wake.Up(l.queued)
	return c
}

// wait returns the body of the reply. If the server refused, the error is a code.
func (c *call) wait(ctx context.Context) (decoder, error) {
	if c.unsent != nil {
		return decoder{}, c.unsent
	}
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-c.link.life.Done():
	}
	switch {
	case !c.answered() && ctx.Err() != nil:
		return decoder{}, errGaveUp(ctx)
	case !c.answered():
		return decoder{}, c.link.lost()
	case c.code != codeOK:
		return decoder{}, c.code
	}
	return decoder{rest: c.body}, nil
}

func (c *call) answered() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// lost says why the link is gone. The cause is text alone, so that nobody takes
// it for the fate of a request.
func (l *link) lost() error {
	return fmt.Errorf("%w: %s", errLost, context.Cause(l.life).Error())
}

// Write queues a frame of the native client's. Read reports any failure.
func (l *link) Write(frame []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out = append(l.out, frame...)
	wake.Up(l.queued)
	return len(frame), nil
}

// flush writes what is queued, many requests at a time, until the link fails.
func (l *link) flush() {
	var batch []byte
	for {
		select {
		case <-l.queued:
		case <-l.life.Done():
			return
		}
		l.mu.Lock()
		batch, l.out = l.out, batch[:0]
		l.mu.Unlock()
		if _, err := l.Conn.Write(batch); err != nil {
			l.fail(err)
		}
		if cap(batch) > spareBuffer {
			batch = nil
		}
	}
}

// Read gives the native client its frames, and delivers ours on the way.
func (l *link) Read(p []byte) (int, error) {
	for len(l.natives) == 0 {
		if err := l.receive(); err != nil {
			l.fail(err)
			return 0, err
		}
	}
	n := copy(p, l.natives)
	l.natives = l.natives[n:]
	return n, nil
}

// Close is how the native client gives up on the link.
func (l *link) Close() error {
	l.fail(net.ErrClosed)
	return nil
}

func (l *link) receive() error {
	if greet := l.greet; greet != nil {
		l.greet = nil
		frame, err := readFrame(l.in, maxGreeting)
		l.natives = appendText(nil, frame)
		return greet(frame, err)
	}
	frame, err := readFrame(l.in, maxReply)
	if err != nil {
		return err
	}
	d := decoder{rest: frame}
	xid, zxid, result := d.int32(), d.int64(), code(d.int32())
	switch {
	case d.err != nil:
	case xid == eventXid:
		kind, _, path := zk.EventType(d.int32()), d.int32(), string(d.bytes())
		l.watchers.dispatch(kind, path)
	case xid < ourXids:
		l.natives = appendText(nil, frame)
	default:
		return l.deliver(xid, zxid, result, d.rest)
	}
	return d.err
}

func (l *link) deliver(xid int32, zxid int64, result code, body []byte) error {
	l.mu.Lock()
	c := l.calls[xid]
	delete(l.calls, xid)
	l.mu.Unlock()
	if c == nil {
		return errMalformed
	}
	c.zxid, c.code, c.body = zxid, result, body
	close(c.done)
	if result == codeSessionMoved || result == codeSessionExpired {
		return result
	}
	return nil
}

var errNotZooKeeper = errors.New("the answer is not in ZooKeeper's protocol")

func readFrame(in *bufio.Reader, limit uint32) ([]byte, error) {
	prefix, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix)
	if size > limit {
		return nil, errNotZooKeeper
	}
	frame := make([]byte, 4+size)
	_, err = io.ReadFull(in, frame)
	return frame[4:], err
}
