package grpcdiscovery_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/internal/testbed"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/rpc/grpcdiscovery"
)

const (
	service       = "billing #1?" // needs escaping in a target
	storeVariable = "QUORATE_TEST_GRPC_SERVER_STORE"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(storeVariable); url != "" {
		log.Fatal(serveUntilKilled(url))
	}
	// The container engine's client keeps idle connections.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

func registryOn(c *coord.Client) *discovery.Registry[struct{}] {
	return discovery.New[struct{}](c, "/services")
}

type server struct {
	*grpc.Server
	address      string
	registration *discovery.Registration[struct{}]
}

func newServer(ctx context.Context, c *coord.Client) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{Server: grpc.NewServer(), address: listener.Addr().String()}
	grpc_health_v1.RegisterHealthServer(s, health.NewServer())
	go func() { _ = s.Serve(listener) }()
	s.registration, err = grpcdiscovery.Register(ctx, registryOn(c), service, s.address)
	return s, err
}

func startServer(ctx context.Context, t *testing.T, c *coord.Client) *server {
	s, err := newServer(ctx, c)
	must(t, err)
	t.Cleanup(s.Stop)
	return s
}

func serveUntilKilled(url string) error {
	c, err := coord.Open(context.Background(), url, coord.WithSessionTTL(3*time.Second))
	if err != nil {
		return err
	}
	s, err := newServer(context.Background(), c)
	if err != nil {
		return err
	}
	fmt.Println(s.address)
	_, err = io.ReadAll(os.Stdin)
	return errors.Join(errors.New("the test has gone"), err)
}

// startDoomed starts a server, and returns its address and a way to crash it.
func startDoomed(ctx context.Context, t *testing.T, store testbed.Store) (address string, crash func()) {
	if store.URL == "" {
		c := store.Open(t)
		s := startServer(ctx, t, c)
		return s.address, func() {
			s.Stop()
			time.AfterFunc(time.Second, func() { _ = c.Close() })
		}
	}
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), storeVariable+"="+store.URL), t.Output()
	_, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line), func() { must(t, cmd.Process.Kill()) }
}

type caller struct {
	t      *testing.T
	client grpc_health_v1.HealthClient
}

func dial(t *testing.T, c *coord.Client, options ...grpc.DialOption) caller {
	conn, err := grpcdiscovery.NewClient(registryOn(c), service, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return caller{t, grpc_health_v1.NewHealthClient(conn)}
}

// call returns the address of the server that answered.
func (c caller) call(ctx context.Context, options ...grpc.CallOption) (string, error) {
	var p peer.Peer
	if _, err := c.client.Check(ctx, &grpc_health_v1.HealthCheckRequest{}, append(options, grpc.Peer(&p))...); err != nil {
		return "", err
	}
	return p.Addr.String(), nil
}

// await retries until check passes, as gRPC has no event for a new set of servers.
func (c caller) await(ctx context.Context, check func() error) {
	c.t.Helper()
	for err := check(); err != nil; err = check() {
		select {
		case <-ctx.Done():
			c.t.Fatal(err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// awaitSpread waits until calls all succeed, and go evenly to just these servers.
func (c caller) awaitSpread(ctx context.Context, addresses ...string) {
	c.t.Helper()
	const each = 4
	got, want := map[string]int{}, map[string]int{}
	for _, address := range addresses {
		want[address] = each
	}
	c.await(ctx, func() error {
		clear(got)
		for range each * len(addresses) {
			address, err := c.call(ctx)
			if err != nil {
				return err
			}
			got[address]++
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the calls went to %v, want %v", got, want)
		}
		return nil
	})
}

func (c caller) fails(ctx context.Context, cause error) error {
	_, err := c.call(ctx)
	if message := status.Convert(err).Message(); status.Code(err) != codes.Unavailable ||
		!strings.Contains(message, service) || !strings.Contains(message, cause.Error()) {
		return fmt.Errorf("got %w, want Unavailable with the service's name and %q", err, cause.Error())
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBackends(t *testing.T) {
	testbed.Run(t, map[string]testbed.Case{
		"servers come, go and crash":        comeGoAndCrash,
		"both sides outlast their sessions": outlastSessions,
	})
}

func comeGoAndCrash(ctx context.Context, t *testing.T, store testbed.Store) {
	c := dial(t, store.Open(t))
	must(t, c.fails(ctx, discovery.ErrNoInstances))

	first := startServer(ctx, t, store.Open(t))
	_, err := c.call(ctx, grpc.WaitForReady(true))
	must(t, err)
	second := startServer(ctx, t, store.Open(t))
	doomed, crash := startDoomed(ctx, t, store)
	c.awaitSpread(ctx, first.address, second.address, doomed)

	must(t, first.registration.Close()) // it goes on serving
	c.awaitSpread(ctx, second.address, doomed)
	crash()
	c.awaitSpread(ctx, second.address)

	must(t, second.registration.Close())
	c.await(ctx, func() error { return c.fails(ctx, discovery.ErrNoInstances) })
	c.awaitSpread(ctx, startServer(ctx, t, store.Open(t)).address)
}

func outlastSessions(ctx context.Context, t *testing.T, store testbed.Store) {
	callers, cutCallers, healCallers := store.OpenFlaky(t)
	servers, cutServers, healServers := store.OpenFlaky(t)
	c, bystander, first := dial(t, callers), dial(t, store.Open(t)), startServer(ctx, t, servers)
	c.awaitSpread(ctx, first.address)

	session, err := callers.Session(ctx)
	must(t, err)
	cutCallers()
	cutServers()
	<-session.Context().Done()
	bystander.await(ctx, func() error { return bystander.fails(ctx, discovery.ErrNoInstances) })
	_, err = c.call(ctx) // on the last list
	must(t, err)

	second := startServer(ctx, t, store.Open(t))
	healServers()
	healCallers()
	c.awaitSpread(ctx, first.address, second.address)

	must(t, callers.Close())
	c.await(ctx, func() error { return c.fails(ctx, coord.ErrClosed) })
}

func TestOptionsWinOverTheDefaults(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	store := coordtest.New(t).Client()
	var addresses []string
	for range 3 {
		addresses = append(addresses, startServer(ctx, t, store).address)
	}
	notFirst := discovery.WithFilter(func(i discovery.Instance[struct{}]) bool { return i.HostPort() != addresses[0] })
	dial(t, store, grpc.WithResolvers(grpcdiscovery.NewResolver(registryOn(store), notFirst))).awaitSpread(ctx, addresses[1:]...)

	pinned := dial(t, store, grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"pick_first": {}}]}`))
	var answered []string
	for range 20 {
		address, err := pinned.call(ctx)
		must(t, err)
		answered = append(answered, address)
	}
	if len(slices.Compact(answered)) != 1 {
		t.Error("pick_first spread its calls")
	}
}

func TestInstancesThatCannotBeDialledAreSkipped(t *testing.T) {
	ctx, store := t.Context(), coordtest.New(t).Client()
	local := startServer(ctx, t, coordtest.New(t).Client()) // of another registry
	port := int(netip.MustParseAddrPort(local.address).Port())
	for _, i := range []discovery.Instance[struct{}]{{Port: port}, {Address: "127.0.0.1"}} {
		i.Name = service
		_, err := registryOn(store).Register(ctx, i)
		must(t, err)
	}
	// Only another library would register a wildcard.
	wildcard := `{"name":"` + service + `","id":"java","address":"0.0.0.0","port":` + strconv.Itoa(port) + `}`
	_, err := store.Create(ctx, "/services/"+service+"/java", []byte(wildcard))
	must(t, err)
	must(t, dial(t, store).fails(ctx, discovery.ErrNoInstances))
}

func TestBadInput(t *testing.T) {
	registry := registryOn(coordtest.New(t).Client())
	for address, fault := range map[string]string{
		":80": "wildcard", "0.0.0.0:80": "wildcard", "[::]:80": "wildcard", "[::ffff:0.0.0.0]:80": "wildcard",
		"host": "missing port", "host:0": "1 to 65535", "host:65536": "1 to 65535",
	} {
		_, err := grpcdiscovery.Register(t.Context(), registry, service, address)
		if !errors.Is(err, discovery.ErrInvalidInstance) || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s gave %v, want %q", address, err, fault)
		}
	}
	if _, err := grpcdiscovery.NewClient(registry, "a/b"); !errors.Is(err, coord.ErrInvalidPath) {
		t.Errorf("a name with a slash gave %v", err)
	}

	conn, err := grpc.NewClient("quorate://billing", grpc.WithResolvers(grpcdiscovery.NewResolver(registry)),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	if _, err = (caller{t, grpc_health_v1.NewHealthClient(conn)}).call(t.Context()); !strings.Contains(fmt.Sprint(err), "quorate:///service") {
		t.Errorf("a target with two slashes gave %v", err)
	}
}
