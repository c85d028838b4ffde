package growth

import (
	"context"
	"errors"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/hashicorp/consul/api"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

// A server is seen through its own client and statistics, which hide nothing.
type server struct {
	url, addr string
	options   []coord.Option
	// nodes returns the paths of all that is stored beneath a namespace.
	nodes func(t testing.TB, namespace string) []string
	// watches counts those of all clients.
	watches func(t testing.TB) int
}

func start(t *testing.T, kind servers.Kind, options ...servers.Option) (*servers.Server, server) {
	if testing.Short() {
		t.Skip("needs a server")
	}
	running := servers.Run(t, kind, append(options, servers.WithMembers(1))...)
	t.Log(kind, running.Version())
	return running, server{url: running.URL(), addr: running.Members()[0].Addr()}
}

func startZooKeeper(t *testing.T) server {
	_, s := start(t, servers.ZooKeeper)
	native, _, err := zk.Connect([]string{s.addr}, patience, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(native.Close)
	s.nodes = func(t testing.TB, namespace string) []string {
		paths := []string{namespace}
		for i := 0; i < len(paths); i++ {
			names, _, err := native.Children(paths[i])
			if !errors.Is(err, zk.ErrNoNode) {
				must(t, err)
			}
			for _, name := range names {
				paths = append(paths, paths[i]+"/"+name)
			}
		}
		return paths[1:]
	}
	s.watches = func(t testing.TB) int {
		conn, err := net.Dial("tcp", s.addr)
		must(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "mntr")
		must(t, err)
		report, err := io.ReadAll(conn)
		must(t, err)
		return statistic(t, string(report), "zk_watch_count")
	}
	return s
}

func startEtcd(t *testing.T) server {
	_, s := start(t, servers.Etcd)
	native, err := clientv3.New(clientv3.Config{Endpoints: []string{s.addr}, Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { native.Close() })
	s.nodes = func(t testing.TB, namespace string) (paths []string) {
		reply, err := native.Get(t.Context(), namespace+"/", clientv3.WithPrefix(), clientv3.WithKeysOnly())
		must(t, err)
		for _, kv := range reply.Kvs {
			paths = append(paths, string(kv.Key))
		}
		return paths
	}
	s.watches = func(t testing.TB) int {
		return statistic(t, page(t, "http://"+s.addr+"/metrics"), "etcd_debugging_mvcc_watcher_total")
	}
	return s
}

// startConsul turns ACLs on, as only then does Consul show its goroutines.
func startConsul(t *testing.T) server {
	running, s := start(t, servers.Consul, servers.WithDefaultMinTTL(), servers.WithAuth())
	token := running.Admin().Token
	s.options = []coord.Option{coord.WithToken(token)}
	native, err := api.NewClient(&api.Config{Address: s.addr, Token: token, HttpClient: briefClient})
	must(t, err)
	s.nodes = func(t testing.TB, namespace string) []string {
		keys, _, err := native.KV().Keys(namespace[1:]+"/", "", nil)
		must(t, err)
		for i, key := range keys {
			keys[i] = "/" + key
		}
		return keys
	}
	s.watches = func(t testing.TB) int {
		return strings.Count(page(t, "http://"+s.addr+"/debug/pprof/goroutine?debug=2&token="+token), ".blockingQuery(")
	}
	return s
}

func startMemory(*testing.T) server {
	cluster, watches := memory.NewCluster(), new(atomic.Int64)
	return server{
		url: "mem://",
		options: []coord.Option{coord.WithDriver(func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
			session, err := cluster.Open(ctx, cfg)
			return countedSession{session, watches}, err
		})},
		nodes: func(t testing.TB, namespace string) (paths []string) {
			session, err := cluster.Open(t.Context(), driver.Config{Namespace: "/", TTL: patience})
			must(t, err)
			defer session.Close(t.Context())
			nodes, err := session.Read(t.Context(), driver.Query{Path: namespace, Scope: driver.Subtree})
			must(t, err)
			for _, node := range nodes {
				if node.Path != namespace {
					paths = append(paths, node.Path)
				}
			}
			return paths
		},
		watches: func(testing.TB) int { return int(watches.Load()) },
	}
}

type countedSession struct {
	driver.Session
	watches *atomic.Int64
}

func (s countedSession) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		s.watches.Add(1)
		defer s.watches.Add(-1)
		s.Session.Watch(ctx, q)(yield)
	}
}

var briefClient = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

func page(t testing.TB, url string) string {
	reply, err := briefClient.Get(url)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v: %s", reply.Status, err, body)
	}
	return string(body)
}

func statistic(t testing.TB, report, name string) int {
	match := regexp.MustCompile(`(?m)^` + name + `\s(\d+)$`).FindStringSubmatch(report)
	if match == nil {
		t.Fatalf("the server does not report %s", name)
	}
	n, err := strconv.Atoi(match[1])
	must(t, err)
	return n
}
