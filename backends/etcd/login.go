package etcd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/quorate-go/quorate/coord/driver"
)

// A login trades a password for a token, which serves on every member until it
// lapses. clientv3 would log in again for every stream, and so make the server
// hash the password for every renewal.
type login struct {
	user     string
	password driver.Secret

	token atomic.Pointer[string] // nil until the user has logged in
	turn  chan struct{}          // held while logging in
}

// fixedLogin always presents token, which may be empty.
func fixedLogin(token string) *login {
	l := new(login)
	l.token.Store(&token)
	return l
}

func configuredLogin(cfg driver.Config) (*login, error) {
	user, password := cfg.Username, string(cfg.Password)
	if user == "" && password != "" {
		return fixedLogin(password), nil
	}
	envUser, envPassword := os.Getenv("ETCDCTL_USER"), os.Getenv("ETCDCTL_PASSWORD")
	if envPassword == "" {
		envUser, envPassword, _ = strings.Cut(envUser, ":")
	}
	user = cmp.Or(user, envUser)
	if envUser == "" || envUser == user {
		password = cmp.Or(password, envPassword)
	}
	switch {
	case user == "":
		return fixedLogin(""), nil
	case password == "":
		return nil, fmt.Errorf("%w: the etcd user has no password: give one in the URL or in ETCDCTL_PASSWORD", driver.ErrConfig)
	}
	return &login{user: user, password: driver.Secret(password), turn: make(chan struct{}, 1)}, nil
}

// do runs call with the token, and again with a new one if that had lapsed.
// The server checks the token before it acts, so this is safe for writes.
func (l *login) do(ctx context.Context, conn *grpc.ClientConn, call func(context.Context) error) error {
	const attempts = 3 // any change to users or roles outdates a signed token
	var err error
	for range attempts {
		token := l.token.Load()
		if token != nil {
			if err = call(withHeaders(ctx, *token)); l.user == "" || !tokenLapsed(err) {
				return err
			}
		}
		if err := l.replace(ctx, conn, token); err != nil {
			return err
		}
	}
	return err
}

// replace gets a new token, unless another caller has replaced old already.
func (l *login) replace(ctx context.Context, conn *grpc.ClientConn, old *string) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.token.Load() != old {
		return nil
	}
	request := &pb.AuthenticateRequest{Name: l.user, Password: string(l.password)}
	resp, err := pb.NewAuthClient(conn).Authenticate(withHeaders(ctx, ""), request)
	if err != nil && !is(err, rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(new(resp.GetToken()))
	return nil
}

// withHeaders replaces whatever gRPC metadata the caller's context holds. It
// asks a member that has no leader to refuse calls and to end streams.
func withHeaders(ctx context.Context, token string) context.Context {
	headers := metadata.Pairs(rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
	if token != "" {
		headers.Set(rpctypes.TokenFieldNameGRPC, token)
	}
	return metadata.NewOutgoingContext(ctx, headers)
}
