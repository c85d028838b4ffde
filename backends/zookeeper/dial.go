package zookeeper

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"runtime"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// A dialer makes the links of a session, whenever the native client asks for
// one. Only that client's main goroutine uses it.
type dialer struct {
	session *session
	addrs   []string
	tls     *tls.Config

	turn     int
	failures int           // since the last link that worked
	refusals error         // those of the first round, if no link has worked
	ttl      time.Duration // zero until a link has worked
}

// start sets the native client going. It runs until the session ends.
func (s *session) start() error {
	s.running.Add(1)
	_, _, err := zk.Connect(s.dialer.addrs, min(s.cfg.TTL, maxTTL),
		zk.WithHostProvider(&s.dialer),
		zk.WithDialer(s.dialer.dial),
		zk.WithLogger(slog.NewLogLogger(s.cfg.Logger.Handler(), slog.LevelDebug)),
		// It sees only small frames, and would keep 3 MB for them.
		zk.WithMaxBufferSize(maxGreeting), zk.WithMaxConnBufferSize(maxGreeting))
	return err
}

// maxTTL keeps a timeout within the protocol's 32 bits of milliseconds.
const maxTTL = 7 * 24 * time.Hour

// Init, Len, Next and Connected make a [zk.HostProvider] that leaves names
// unresolved, and never has the client take its one-second pause.

func (d *dialer) Init(shuffled []string) error { d.addrs = shuffled; return nil }
func (d *dialer) Len() int                     { return len(d.addrs) }
func (d *dialer) Connected()                   {}

func (d *dialer) Next() (addr string, pause bool) {
	d.turn = (d.turn + 1) % len(d.addrs)
	return d.addrs[d.turn], false
}

func (d *dialer) dial(_, addr string, _ time.Duration) (net.Conn, error) {
	s := d.session
	select {
	case <-time.After(d.backoff()):
	case <-s.life.Done():
	}
	if s.life.Err() != nil {
		// Between links this is the native client's only goroutine. Left to
		// run, it would replace an expired session with a new one, and its own
		// Close blocks for a second when there is no link.
		s.running.Done()
		runtime.Goexit()
	}

	l := &link{dialed: time.Now(), queued: make(chan struct{}, 1), calls: map[int32]*call{}}
	l.life, l.fail = context.WithCancelCause(s.life)
	patience := d.patience()
	hung := time.AfterFunc(patience, func() { l.fail(fmt.Errorf("no answer in %v", patience)) })
	if err := d.connect(l, addr); err != nil {
		hung.Stop()
		return nil, d.failed(l, addr, err)
	}
	l.in = bufio.NewReaderSize(l.Conn, spareBuffer)
	l.greet = func(greeting []byte, err error) error {
		defer hung.Stop()
		if err != nil {
			return d.failed(l, addr, d.explain(l.life, addr, err))
		}
		return d.greeted(l, greeting)
	}
	s.running.Go(l.flush)
	return l, nil
}

// backoff is the pause before a dial. It grows with each round of failures.
func (d *dialer) backoff() time.Duration {
	if d.ttl == 0 {
		return 0
	}
	pause := min(5*time.Millisecond<<min(d.failures/len(d.addrs), 8), d.ttl/16)
	return pause/2 + rand.N(pause/2+1)
}

// patience bounds a dial and its handshakes, so that a server that hangs leaves
// time for the others.
func (d *dialer) patience() time.Duration {
	share := d.session.cfg.ConnectTimeout / time.Duration(len(d.addrs))
	if d.ttl == 0 {
		return share
	}
	return min(d.session.cfg.ConnectTimeout, d.ttl/time.Duration(max(4, len(d.addrs)+1)))
}

func (d *dialer) connect(l *link, addr string) error {
	socket, err := new(net.Dialer).DialContext(l.life, "tcp", addr)
	if err != nil {
		return err
	}
	d.session.running.Go(func() {
		<-l.life.Done()
		_ = socket.Close() // beneath TLS, whose own Close can block
	})
	l.Conn = socket
	if d.tls != nil {
		l.Conn, err = handshakeTLS(l.life, socket, addr, d.tls)
	}
	return err
}

// greeted takes the server's answer to the request for a session.
func (d *dialer) greeted(l *link, greeting []byte) error {
	s, fields := d.session, decoder{rest: greeting}
	_, ttl, id, _ := fields.int32(), fields.int32(), fields.int64(), fields.bytes()
	if fields.err != nil {
		return d.failed(l, l.RemoteAddr().String(), fields.err)
	}
	if id == 0 || ttl <= 0 {
		s.end(errExpired)
		return errExpired
	}
	l.ttl = time.Duration(ttl) * time.Millisecond
	if s.cfg.Username != "" {
		l.send(request{op: opAuth, data: []byte(s.cfg.Username + ":" + string(s.cfg.Password))})
	}
	if d.ttl != 0 {
		// This server may be behind the last. Relaxed reads must not go back.
		l.send(barrier())
	}
	d.ttl, d.failures = l.ttl, 0
	s.relink(l, nil)
	return nil
}

// failed notes a link that never worked. An opening tries each server once.
func (d *dialer) failed(l *link, addr string, err error) error {
	l.fail(err)
	if !errors.Is(err, driver.ErrDenied) {
		err = context.Cause(l.life)
	}
	err = fmt.Errorf("%s: %w", addr, err)
	d.failures++
	d.session.relink(nil, err)
	if d.ttl != 0 {
		return err
	}
	d.refusals = errors.Join(d.refusals, err)
	if d.failures == len(d.addrs) {
		if !errors.Is(d.refusals, driver.ErrDenied) {
			d.refusals = fmt.Errorf("%w: %w", driver.ErrUnavailable, d.refusals)
		}
		d.session.end(d.refusals)
	}
	return err
}
