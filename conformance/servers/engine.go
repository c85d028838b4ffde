package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

// draws is how often a random port or subnet is tried before giving up.
const draws = 20

var (
	loopback   = netip.MustParseAddr("127.0.0.1")
	errNoPeers = errors.New("it has no peers")
)

// A blueprint describes a member's container.
type blueprint struct {
	clientPort string
	command    []string // nil for the image's own
	env        map[string]string
	files      map[string]string // contents by path
}

// An engine runs one server's containers. Clients reach them through Docker's
// default network. Members reach each other on a second, internal one, so that
// leaving it isolates a member from its peers alone.
type engine struct {
	*testcontainers.DockerClient
	peerNetwork string
}

// launch starts the containers and does not wait for them to serve.
func (s *Server) launch(ctx context.Context) error {
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return fmt.Errorf("reach Docker: %w", err)
	}
	s.engine = &engine{DockerClient: docker}
	s.onClose(docker.Close)

	for range s.size {
		s.members = append(s.members, &Member{server: s, id: len(s.members) + 1})
	}
	if s.clientAgent {
		s.agent = &Member{server: s, id: s.size + 1}
	}
	if len(s.nodes()) > 1 {
		if err := s.createPeerNetwork(ctx); err != nil {
			return err
		}
	}
	for _, m := range s.nodes() {
		if err := s.launchMember(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// createPeerNetwork gives each member a fixed address, which Docker allows only
// in a subnet that the caller chose. 198.19.0.0/16 is reserved for tests.
func (s *Server) createPeerNetwork(ctx context.Context) (err error) {
	name := "quorate-" + rand.Text()
	for range draws {
		base := netip.AddrFrom4([4]byte{198, 19, byte(mathrand.N(256)), byte(mathrand.N(16) * 16)})
		_, err = s.engine.NetworkCreate(ctx, name, client.NetworkCreateOptions{
			Internal: true,
			Labels:   testcontainers.GenericLabels(),
			IPAM:     &network.IPAM{Config: []network.IPAMConfig{{Subnet: netip.PrefixFrom(base, 28)}}},
		})
		if err != nil {
			continue
		}
		s.engine.peerNetwork = name
		s.onClose(func() error {
			return errorOf(s.engine.NetworkRemove(context.WithoutCancel(ctx), name, client.NetworkRemoveOptions{}))
		})
		ip := base.Next() // the gateway
		for _, m := range s.nodes() {
			ip = ip.Next()
			m.peerIP = ip
		}
		return nil
	}
	return fmt.Errorf("create the peer network: %w", err)
}

func (s *Server) launchMember(ctx context.Context, m *Member) error {
	hostPort, err := freePort()
	if err != nil {
		return err
	}
	m.addr = net.JoinHostPort(loopback.String(), hostPort)

	b := s.product.blueprint(m)
	if s.tls {
		maps.Copy(b.files, s.certs.serverFiles)
	}
	c, err := testcontainers.Run(ctx, cmp.Or(s.image, s.kind.Image()), b.options(hostPort)...)
	s.onClose(func() error { return testcontainers.TerminateContainer(c, testcontainers.StopTimeout(0)) })
	if err != nil {
		return err
	}
	m.containerID = c.ID
	if m.peerIP.IsValid() {
		if err := s.engine.connect(ctx, m); err != nil {
			return err
		}
	}
	return c.Start(ctx)
}

func (b blueprint) options(hostPort string) []testcontainers.ContainerCustomizer {
	var files []testcontainers.ContainerFile
	for path, content := range b.files {
		files = append(files, testcontainers.ContainerFile{
			ContainerFilePath: path, Reader: strings.NewReader(content), FileMode: 0o644,
		})
	}
	return []testcontainers.ContainerCustomizer{
		testcontainers.WithNoStart(),
		testcontainers.WithLogger(log.NewNoopLogger()),
		testcontainers.WithEntrypoint(b.command...),
		testcontainers.WithEnv(b.env),
		testcontainers.WithFiles(files...),
		testcontainers.WithExposedPorts(b.clientPort),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.DNS = []netip.Addr{loopback} // lookups fail at once and stay inside
			host.PortBindings = network.PortMap{
				network.MustParsePort(b.clientPort): {{HostIP: loopback, HostPort: hostPort}},
			}
		}),
	}
}

// freePort picks a member's port, because one that Docker picks changes with
// each restart. It lies below the range that systems give to outgoing
// connections, so none of those takes it while the member is down.
func freePort() (port string, err error) {
	for range draws {
		port = fmt.Sprint(10_000 + mathrand.N(20_000))
		var l net.Listener
		if l, err = net.Listen("tcp", net.JoinHostPort(loopback.String(), port)); err == nil {
			return port, l.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func (e *engine) connect(ctx context.Context, m *Member) error {
	if e.peerNetwork == "" {
		return errNoPeers
	}
	return errorOf(e.NetworkConnect(ctx, e.peerNetwork, client.NetworkConnectOptions{
		Container:      m.containerID,
		EndpointConfig: &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: m.peerIP}},
	}))
}

func (e *engine) disconnect(ctx context.Context, m *Member) error {
	if e.peerNetwork == "" {
		return errNoPeers
	}
	return errorOf(e.NetworkDisconnect(ctx, e.peerNetwork, client.NetworkDisconnectOptions{Container: m.containerID}))
}

func (e *engine) exited(ctx context.Context, m *Member) bool {
	found, err := e.ContainerInspect(ctx, m.containerID, client.ContainerInspectOptions{})
	return err == nil && !found.Container.State.Running
}

// logTail explains a failure, so it works even after ctx has ended.
func (e *engine) logTail(ctx context.Context, m *Member) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
	defer cancel()
	logs, err := e.ContainerLogs(ctx, m.containerID, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "20"})
	if err != nil {
		return "no log: " + err.Error()
	}
	defer logs.Close()
	var text strings.Builder
	_, _ = stdcopy.StdCopy(&text, &text, logs) // part of a log is better than none
	return text.String()
}
