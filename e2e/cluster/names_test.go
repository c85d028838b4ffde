//go:build unix

package cluster

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// movedName moves the only host that a client knows to another address.
func movedName(t *testing.T, c *cluster) {
	s, upstream := c.newSpace(), c.Members()[0].Addr()
	name := strings.ToLower(s.name) + ".test."
	before, closeBefore := forward(t, "127.0.0.1:0", upstream)
	names.Store(name, before.Addr())
	_, port, _ := net.SplitHostPort(before.String())

	client, writer := s.open(t, defaultTTL, net.JoinHostPort(name, port)), s.open(t, defaultTTL, upstream)
	put(t, writer, valuePath, "old")
	hold, w := acquire(t, client, "/locks/held"), watch(t, client)
	w.await(t, "old")

	after, _ := forward(t, net.JoinHostPort("127.0.0.2", port), upstream)
	names.Store(name, after.Addr())
	closeBefore()
	put(t, writer, valuePath, "new")
	w.await(t, "new")
	checkStillHeld(t, client, hold)
	client.Close()
}

// forward relays connections from addr to upstream, until it is closed or the test ends.
func forward(t *testing.T, addr, upstream string) (netip.AddrPort, context.CancelFunc) {
	listener, err := net.Listen("tcp", addr)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { listener.Close() })
	relay := func(to, from net.Conn) {
		defer to.Close()
		defer context.AfterFunc(ctx, func() { from.Close() })()
		_, _ = io.Copy(to, from)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				client.Close()
				continue
			}
			go relay(server, client)
			go relay(client, server)
		}
	}()
	return listener.Addr().(*net.TCPAddr).AddrPort(), cancel
}

// names answers all of the test process's DNS queries, in memory.
var names zone

// A zone maps names to IPv4 addresses.
type zone struct{ sync.Map }

func (z *zone) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go z.answer(server)
	return client, nil
}

// answer serves one query, framed as on TCP.
func (z *zone) answer(conn net.Conn) {
	defer conn.Close()
	var message dnsmessage.Message
	query := make([]byte, 1500)
	n, err := conn.Read(query)
	if err != nil || n < 2 || message.Unpack(query[2:n]) != nil {
		return
	}
	question := message.Questions[0]
	message.Response, message.Authoritative = true, true
	if addr, ok := z.Load(question.Name.String()); !ok {
		message.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: addr.(netip.Addr).As4()},
		}}
	}
	if reply, err := message.Pack(); err == nil {
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	}
}
