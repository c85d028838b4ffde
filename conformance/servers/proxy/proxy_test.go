package proxy_test

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/conformance/servers/proxy"
)

const (
	patience = 30 * time.Second       // for what must happen
	silence  = 100 * time.Millisecond // for what must not
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestForwardsBothWaysAndHalfCloses(t *testing.T) {
	client, server := start(t).connect()
	large := strings.Repeat("0123456789", 10_000)
	client.send(large)
	server.expect(large)
	check(t, client.conn.(*net.TCPConn).CloseWrite())
	server.expectClosed()
	server.send("reply")
	client.expect("reply")
}

func TestCutHoldsOldAndNewConnections(t *testing.T) {
	p := start(t)
	client, server := p.connect()
	p.Cut()
	client.send("request")
	server.send("reply")
	server.conn.Close()
	newcomer := p.dial()
	newcomer.send("hello")
	client.expectSilence()
	newcomer.expectSilence()
	check(t, p.upstream.SetDeadline(time.Now().Add(silence)))
	if _, err := p.upstream.Accept(); err == nil {
		t.Fatal("a connection crossed the cut")
	}

	p.Heal()
	client.expect("reply")
	client.expectClosed()
	p.accept().expect("hello")
}

func TestHeldRequestOutlivesItsClient(t *testing.T) {
	for name, fault := range map[string]func(*proxy.Proxy){
		"Cut":          (*proxy.Proxy).Cut,
		"HoldRequests": (*proxy.Proxy).HoldRequests,
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t)
			client, server := p.connect()
			fault(p.Proxy)
			client.send("late")
			client.conn.Close()
			for range 3 { // the proxy finds that the client has gone
				server.send("ping")
				server.expectSilence()
			}
			p.Heal()
			server.expect("late")
			server.expectClosed()
		})
	}
}

func TestResetDiscardsHeldBytes(t *testing.T) {
	p := start(t)
	client, server := p.connect()
	p.Cut()
	client.send("request")
	server.send("reply")
	p.Reset()
	p.Heal()
	client.expectClosed()
	server.expectClosed()
	p.connect()
}

func TestDropLosesOneDirection(t *testing.T) {
	for _, lost := range []string{"requests", "replies"} {
		t.Run(lost, func(t *testing.T) {
			p := start(t)
			mute, deaf := p.connect()
			idleClient, idleServer := p.connect()
			if lost == "requests" {
				p.DropRequests()
			} else {
				p.DropReplies()
				mute, deaf = deaf, mute
			}
			mute.send("lost")
			deaf.send("passes")
			mute.expect("passes")
			for !p.HasDropped() {
				deaf.expectSilence()
			}

			p.Heal()
			deaf.expectClosed()
			idleClient.send("unharmed")
			idleServer.expect("unharmed")
		})
	}
}

func TestDelayLengthensTheRoundTrip(t *testing.T) {
	const delay = 100 * time.Millisecond
	p := start(t)
	client, server := p.connect()
	p.Delay(delay)
	began := time.Now()
	client.send("request")
	server.expect("request")
	server.send("reply")
	client.expect("reply")
	if took := time.Since(began); took < delay {
		t.Errorf("the round trip took %v, want at least %v", took, delay)
	}
}

func TestCloseEndsHeldConnections(t *testing.T) {
	p := start(t)
	client, server := p.connect()
	p.Cut()
	client.send("held")
	check(t, p.Close())
	client.expectClosed()
	server.expectClosed()
}

func TestUnreachableServerClosesTheClient(t *testing.T) {
	p := start(t)
	check(t, p.upstream.Close())
	p.dial().expectClosed()
}

func TestNewRefusesABadAddress(t *testing.T) {
	if _, err := proxy.New("localhost"); err == nil || !strings.Contains(err.Error(), "missing port") {
		t.Errorf("got %v, want an error about the missing port", err)
	}
}

// A rig is a proxy whose both sides the test plays.
type rig struct {
	*proxy.Proxy
	t        *testing.T
	upstream *net.TCPListener
}

func start(t *testing.T) rig {
	upstream, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	p, err := proxy.New(upstream.Addr().String())
	check(t, err)
	t.Cleanup(func() {
		check(t, p.Close())
		upstream.Close()
	})
	return rig{p, t, upstream}
}

func (r rig) connect() (client, server end) { return r.dial(), r.accept() }

func (r rig) dial() end { return r.own(net.Dial("tcp", r.Addr())) }

func (r rig) accept() end {
	check(r.t, r.upstream.SetDeadline(time.Now().Add(patience)))
	return r.own(r.upstream.Accept())
}

func (r rig) own(conn net.Conn, err error) end {
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return end{r.t, conn}
}

type end struct {
	t    *testing.T
	conn net.Conn
}

func (e end) send(text string) {
	e.t.Helper()
	_, err := io.WriteString(e.conn, text)
	check(e.t, err)
}

func (e end) read(size int, wait time.Duration) (string, error) {
	check(e.t, e.conn.SetReadDeadline(time.Now().Add(wait)))
	buf := make([]byte, size)
	n, err := io.ReadFull(e.conn, buf)
	return string(buf[:n]), err
}

func (e end) expect(want string) {
	e.t.Helper()
	if got, err := e.read(len(want), patience); got != want {
		e.t.Fatalf("read %.20q, %v; want %.20q", got, err, want)
	}
}

func (e end) expectSilence() {
	e.t.Helper()
	if got, err := e.read(1, silence); !errors.Is(err, os.ErrDeadlineExceeded) {
		e.t.Fatalf("read %q, %v; want silence", got, err)
	}
}

func (e end) expectClosed() {
	e.t.Helper()
	if got, err := e.read(1, patience); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		e.t.Fatalf("read %q, %v; want a closed connection", got, err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
