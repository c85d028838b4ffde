package etcd

import (
	"context"
	"math"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
)

// anySize lifts gRPC's limit of 4 MiB on a reply.
var anySize = grpc.MaxCallRecvMsgSize(math.MaxInt32)

// A member is one connection to one server. It is not repaired: when it breaks
// or is dropped, its calls and watches fail and the cluster makes another.
type member struct {
	endpoint string
	conn     *grpc.ClientConn
	login    *login
	kv       clientv3.KV
	probeKey string

	life context.Context
	drop context.CancelCauseFunc

	mu      sync.Mutex
	stream  *watchStream // the one that takes new watches
	streams sync.WaitGroup
}

func newMember(ctx context.Context, r route, endpoint, probeKey string) (*member, error) {
	life, drop := context.WithCancelCause(ctx)
	conn, err := r.dial(life, endpoint)
	if err != nil {
		drop(err)
		return nil, err
	}
	m := &member{endpoint: endpoint, conn: conn, login: r.login, probeKey: probeKey, life: life, drop: drop}
	m.kv = clientv3.NewKVFromKVClient(pb.NewKVClient(m), nil)
	return m, nil
}

// Invoke makes a member a [grpc.ClientConnInterface].
func (m *member) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	err := m.login.do(ctx, m.conn, func(ctx context.Context) error {
		// A connection made by the program's own client has an interceptor that
		// may send a write twice. It gives up once the context has ended.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		once := grpc.OnFinish(func(err error) {
			if err != nil && !tokenLapsed(err) {
				cancel()
			}
		})
		return m.conn.Invoke(ctx, method, request, reply, append(opts, anySize, once)...)
	})
	if is(err, rpctypes.ErrNoLeader) {
		m.drop(rpctypes.ErrNoLeader)
	}
	return err
}

// NewStream makes a member a [grpc.ClientConnInterface]. The stream keeps the
// token that it starts with.
func (m *member) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return m.conn.NewStream(withHeaders(ctx, *m.login.token.Load()), desc, method, append(opts, anySize)...)
}

// probe proves, with a linearizable read, that the member follows a leader that
// has a quorum, and returns that leader's term. It also replaces a lapsed token.
func (m *member) probe(ctx context.Context) (term uint64, err error) {
	resp, err := m.kv.Get(ctx, m.probeKey, clientv3.WithCountOnly())
	if err != nil {
		return 0, err
	}
	return resp.Header.RaftTerm, nil
}

func (m *member) usable() bool {
	return m.life.Err() == nil && m.conn.GetState() == connectivity.Ready
}

// watchStream returns the stream for a new watch.
func (m *member) watchStream() *watchStream {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream == nil || !m.stream.open() {
		stream := newWatchStream(m.life)
		if m.life.Err() == nil {
			m.streams.Go(func() { stream.run(pb.NewWatchClient(m)) })
		}
		m.stream = stream
	}
	return m.stream
}

func (m *member) close(cause error) {
	m.mu.Lock()
	m.drop(cause) // under the lock, so that no stream starts from here on
	m.mu.Unlock()
	m.conn.Close()
	m.streams.Wait()
}
