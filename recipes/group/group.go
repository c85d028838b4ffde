// Package group tracks which processes are alive.
//
// A process joins a [Group] under an ID, with a payload, and stays a member for
// as long as it can reach the server. Each membership is a [Node], an ephemeral
// node that keeps itself alive across sessions, which is also of use on its own.
//
// A view of a group lags, and two processes may briefly see different members.
// Work that only one member may do needs a lock.
package group

import (
	"context"
	"fmt"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Group is a set of members with payloads of type P. It is safe for concurrent use.
type Group[P any] struct {
	client *coord.Client
	path   string
	settings
}

// A Member is a process in a group. Readers share the payloads of a [View], so
// do not modify what they point to.
type Member[P any] struct {
	ID      string
	Payload P
	// Joined is the revision at which the member joined, or last came back.
	Joined int64
}

// New returns the group at path, which should hold nothing else.
func New[P any](c *coord.Client, path string, options ...Option) *Group[P] {
	return &Group[P]{client: c, path: path, settings: newSettings(options)}
}

// Join adds a member until the membership is closed. The context bounds the
// joining alone. The ID must pass [coord.CheckName]. If it is in use, Join waits
// and fails as [Keep] does.
func (g *Group[P]) Join(ctx context.Context, id string, payload P) (*Membership[P], error) {
	path := coord.Join(g.path, id)
	if err := coord.CheckName(id); err != nil {
		return nil, fault.Name("join", path, err)
	}
	data, err := coding.Encode(g.codec, payload)
	if err != nil {
		return nil, fault.Name("join", path, err)
	}
	node, err := keep(ctx, g.client, path, data, g.settings)
	if err != nil {
		return nil, fault.Name("join", path, err)
	}
	return &Membership[P]{id: id, node: node, codec: g.codec}, nil
}

// Members reads the members from the server, sorted by ID. Like every way to see
// them, it skips and logs a node that is persistent or cannot be decoded.
func (g *Group[P]) Members(ctx context.Context) ([]Member[P], error) {
	members, err := g.records().Read(ctx)
	return members, fault.Name("list members", g.path, err)
}

// Watch yields the members, sorted by ID, and again whenever they change. It
// outlasts outages, and ends with an error when ctx ends or the client is closed.
func (g *Group[P]) Watch(ctx context.Context) iter.Seq2[[]Member[P], error] {
	return g.records().Watch(ctx)
}

// View returns a live view of the members once it has them all. The context
// bounds that wait alone. The caller need not be a member.
func (g *Group[P]) View(ctx context.Context) (*View[P], error) {
	m, err := g.records().Open(ctx)
	if err != nil {
		return nil, fault.Name("view group", g.path, err)
	}
	return &View[P]{path: g.path, mirror: m}, nil
}

func (g *Group[P]) records() mirror.Records[Member[P]] {
	return mirror.Records[Member[P]]{Client: g.client, Path: g.path, Codec: g.codec, Decode: g.decode}
}

func (g *Group[P]) decode(node *coord.Node) (Member[P], error) {
	if !node.Ephemeral {
		return Member[P]{}, fmt.Errorf("%w: a persistent node is no member", codec.ErrMalformed)
	}
	payload, err := coding.Decode[P](g.codec, node.Data)
	return Member[P]{ID: node.Name(), Payload: payload, Joined: node.Created}, err
}
