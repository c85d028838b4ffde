package etcd

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestWithClient(t *testing.T) {
	f := newFixture(t, servers.WithTLS(), servers.WithAuth())
	c, err := coord.Open(f.ctx, "etcd://"+f.ns, WithClient(f.native))
	f.check(err)
	must(c.Put(f.ctx, "/a", []byte("data")))
	f.check(c.Close())
	if kvs := must(f.native.Get(f.ctx, f.ns+"/a")).Kvs; len(kvs) != 1 || string(kvs[0].Value) != "data" {
		t.Errorf("the program's client reads %v", kvs)
	}
}

func TestWithClientRefusesWhatItWouldIgnore(t *testing.T) {
	f := newFixture(t)
	prefixed := f.client()
	prefixed.KV = namespace.NewKV(prefixed.KV, "prefix/")
	for url, client := range map[string]*clientv3.Client{
		"etcd:///nil": nil, "etcd:///prefixed": prefixed, "etcd://127.0.0.1/host": f.native, "etcd+tls:///tls": f.native,
	} {
		if _, err := coord.Open(f.ctx, url, WithClient(client)); !errors.Is(err, driver.ErrConfig) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

// A givingUpServer refuses the first write for its token. It answers the others
// as a member does that stops waiting for a write that it has proposed.
type givingUpServer struct {
	pb.UnimplementedAuthServer
	pb.UnimplementedKVServer
	pb.UnimplementedLeaseServer
	refused atomic.Bool
	writes  atomic.Int32
}

func (*givingUpServer) Authenticate(context.Context, *pb.AuthenticateRequest) (*pb.AuthenticateResponse, error) {
	return &pb.AuthenticateResponse{Token: "token"}, nil
}

func (*givingUpServer) Range(context.Context, *pb.RangeRequest) (*pb.RangeResponse, error) {
	return &pb.RangeResponse{Header: &pb.ResponseHeader{}}, nil
}

func (*givingUpServer) LeaseGrant(context.Context, *pb.LeaseGrantRequest) (*pb.LeaseGrantResponse, error) {
	return &pb.LeaseGrantResponse{ID: 1}, nil
}

func (s *givingUpServer) Txn(context.Context, *pb.TxnRequest) (*pb.TxnResponse, error) {
	if !s.refused.Swap(true) {
		return nil, rpctypes.ErrGRPCInvalidAuthToken
	}
	s.writes.Add(1)
	return nil, rpctypes.ErrGRPCCanceled
}

func TestWithClientSendsAWriteOnce(t *testing.T) {
	fake, server, listener := new(givingUpServer), grpc.NewServer(), must(net.Listen("tcp", "127.0.0.1:0"))
	pb.RegisterAuthServer(server, fake)
	pb.RegisterKVServer(server, fake)
	pb.RegisterLeaseServer(server, fake)
	go server.Serve(listener) //nolint:errcheck // It ends with Stop.
	defer server.Stop()
	client := must(clientv3.New(clientv3.Config{
		Endpoints: []string{listener.Addr().String()}, Username: "user", Password: "password", Logger: zap.NewNop(),
	}))
	defer client.Close()
	s := must(through(client)(t.Context(), must(driver.ParseURL("etcd:///ns"))))
	defer s.Close(t.Context())

	_, err := s.Commit(t.Context(), []driver.Op{{Kind: driver.Create, Path: "/ns/a"}})
	if writes := fake.writes.Load(); writes != 1 || err == nil || errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("sent %d times, with error %v; want once, with an unknown outcome", writes, err)
	}
}
