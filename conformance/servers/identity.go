package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/google/uuid"
)

// An Identity holds a client's credentials. The zero value is anonymous.
type Identity struct {
	User, Password string // ZooKeeper and etcd
	Token          string // Consul
}

// A Grant limits what an identity may do on etcd or Consul.
type Grant struct {
	// Prefix starts every key that the identity may use, as the server spells
	// its keys: "/app/" on etcd, "app/" on Consul.
	Prefix   string
	ReadOnly bool
	// Rules are further Consul policy rules, such as
	// `session_prefix "" { policy = "write" }`.
	Rules string
}

// Admin returns the identity that may do everything under [WithAuth]: etcd's
// root user, Consul's management token, or a digest user for ZooKeeper.
// Without that option it is anonymous.
func (s *Server) Admin() Identity { return s.admin }

// NewIdentity creates an identity with only the rights of g. It needs [WithAuth].
// ZooKeeper keeps rights on each node, so there g must be zero, and the result
// is one more digest user.
func (s *Server) NewIdentity(ctx context.Context, g Grant) (Identity, error) {
	if !s.auth {
		return Identity{}, errors.New("servers: NewIdentity needs WithAuth")
	}
	if g.Rules != "" && s.kind != Consul {
		return Identity{}, errors.New("servers: Grant.Rules is for Consul only")
	}
	leader, err := s.Leader(ctx)
	if err != nil {
		return Identity{}, err
	}
	id, err := s.product.newIdentity(ctx, leader, g)
	if err != nil {
		return Identity{}, fmt.Errorf("servers: new %s identity: %w", s.kind, err)
	}
	return id, nil
}

func newAdmin(kind Kind) Identity {
	if kind == Consul {
		return Identity{Token: uuid.NewString()}
	}
	return Identity{User: "root", Password: rand.Text()}
}

func newUser() Identity { return Identity{User: "user-" + rand.Text(), Password: rand.Text()} }
