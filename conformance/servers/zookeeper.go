package servers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

type zooKeeper struct{}

const zooKeeperSettings = `dataDir=/data
tickTime=500
initLimit=10
syncLimit=5
maxClientCnxns=0
maxSessionTimeout=600000
quorumListenOnAllIPs=true
admin.enableServer=false
4lw.commands.whitelist=srvr,mntr,wchs
`

const zooKeeperTLSSettings = `secureClientPort=2181
serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
ssl.keyStore.location=` + serverFile + `
ssl.trustStore.location=` + caFile + `
`

// zoo.cfg cannot set these. They look for empty containers twice a second, not once a minute.
const zooKeeperJavaOptions = "-Dznode.container.checkIntervalMs=500 -Dznode.container.maxPerMinute=%d"

var zooKeeperStatus = regexp.MustCompile(`(?s)version: ([\d.]+).*Mode: (\w+)`)

func (zooKeeper) scheme() string { return "zk" }
func (zooKeeper) image() string  { return "zookeeper:3.8.0" }

func (zooKeeper) blueprint(m *Member) blueprint {
	s := m.server
	settings := []string{zooKeeperSettings}
	switch {
	case s.mutualTLS:
		settings = append(settings, zooKeeperTLSSettings, "ssl.clientAuth=need")
	case s.tls:
		settings = append(settings, zooKeeperTLSSettings, "ssl.clientAuth=none")
	default:
		settings = append(settings, "clientPort=2181")
	}
	if s.size > 1 {
		for _, peer := range s.members {
			settings = append(settings, fmt.Sprintf("server.%d=%s:2888:3888", peer.id, peer.peerIP))
		}
	}
	reapsPerMinute := cmp.Or(s.reapRate, 1_000_000)
	return blueprint{
		clientPort: "2181",
		env:        map[string]string{"JAVA_TOOL_OPTIONS": fmt.Sprintf(zooKeeperJavaOptions, reapsPerMinute)},
		files:      map[string]string{"/conf/zoo.cfg": strings.Join(settings, "\n"), "/data/myid": fmt.Sprintln(m.id)},
	}
}

func (z zooKeeper) write(ctx context.Context, m *Member) error {
	socket, err := z.dial(ctx, m)
	if err != nil {
		return err
	}

	// The client gets this one connection, so its calls end with ctx.
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	dialOnce := func(string, string, time.Duration) (net.Conn, error) {
		if c, ok := <-unused; ok {
			return c, nil
		}
		return nil, net.ErrClosed
	}
	conn, events, err := zk.Connect([]string{m.addr}, 2*attemptTimeout,
		zk.WithDialer(dialOnce), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	_, err = conn.Multi(&zk.CheckVersionRequest{Path: "/", Version: -1})
	conn.Close()
	for range events { //nolint:revive // The channel closes when the client's goroutines end.
	}
	return err
}

func (z zooKeeper) status(ctx context.Context, m *Member) (status, error) {
	socket, err := z.dial(ctx, m)
	if err != nil {
		return status{}, err
	}
	if _, err := io.WriteString(socket, "srvr"); err != nil {
		return status{}, err
	}
	reply, err := io.ReadAll(socket)
	found := zooKeeperStatus.FindStringSubmatch(string(reply))
	if found == nil {
		return status{}, errors.Join(fmt.Errorf("srvr answered %q", reply), err)
	}
	return status{version: found[1], leader: found[2] == "leader" || found[2] == "standalone"}, nil
}

// dial returns a connection that closes when ctx ends.
func (zooKeeper) dial(ctx context.Context, m *Member) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if m.server.tls {
		dial = (&tls.Dialer{Config: m.server.certs.Config()}).DialContext
	}
	socket, err := dial(ctx, "tcp", m.addr)
	if err == nil {
		context.AfterFunc(ctx, func() { socket.Close() })
	}
	return socket, err
}

func (zooKeeper) prepare(context.Context, *Server) error { return nil }

func (zooKeeper) rejoined(*Member) {}

func (zooKeeper) newIdentity(_ context.Context, _ *Member, g Grant) (Identity, error) {
	if g != (Grant{}) {
		return Identity{}, errors.New("rights belong to each node's ACL, so the Grant must be zero")
	}
	return newUser(), nil
}
