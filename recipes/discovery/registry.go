// Package discovery lets services register their instances and callers find them.
//
// A [Registry] registers and lists instances, and a [Provider] keeps a live list
// of one service's and picks among them. The layout and the JSON are Curator's,
// so Go and Java services find each other on ZooKeeper.
package discovery

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Registry holds instances with payloads of type P. With
// [encoding/json.RawMessage] it takes any; for none, see [NewPlain]. It is
// safe for concurrent use.
type Registry[P any] struct {
	client *coord.Client
	path   string
	settings
}

// New returns the registry at path, which should hold nothing else.
func New[P any](c *coord.Client, path string, options ...Option) *Registry[P] {
	return &Registry[P]{client: c, path: path, settings: newSettings(options)}
}

// NewPlain is [New] for instances with no payload. It ignores those of others.
func NewPlain(c *coord.Client, path string, options ...Option) *Registry[struct{}] {
	return New[struct{}](c, path, options...)
}

// Services returns the sorted names of the services. One whose last instance has
// gone may be listed for some time.
func (r *Registry[P]) Services(ctx context.Context) ([]string, error) {
	names, err := r.client.Children(ctx, r.path)
	return names, fault.Name("list services", r.path, err)
}

// Instance reads one instance from the server. It fails with [coord.ErrNotFound]
// if there is none, and with codec.ErrMalformed if it cannot be decoded.
func (r *Registry[P]) Instance(ctx context.Context, name, id string) (instance Instance[P], err error) {
	node, err := r.get(ctx, name, id)
	if err == nil {
		instance, err = r.decode(&node)
	}
	return instance, fault.Name("get instance", r.pathOf(name, id), err)
}

// Instances reads a service's instances from the server, sorted by ID, disabled
// ones included. Like every list of instances, it skips and logs those that
// cannot be decoded.
func (r *Registry[P]) Instances(ctx context.Context, name string) (instances []Instance[P], err error) {
	records, err := r.records(name)
	if err == nil {
		instances, err = records.Read(ctx)
	}
	return instances, fault.Name("list instances", records.Path, err)
}

// Watch yields what Instances would return, disabled ones included, and again
// whenever that changes. It outlasts outages, and ends with an error when ctx
// ends or the client is closed.
func (r *Registry[P]) Watch(ctx context.Context, name string) iter.Seq2[[]Instance[P], error] {
	records, err := r.records(name)
	if err != nil {
		return func(yield func([]Instance[P], error) bool) { yield(nil, fault.Name("watch", records.Path, err)) }
	}
	return records.Watch(ctx)
}

func (r *Registry[P]) records(name string) (mirror.Records[Instance[P]], error) {
	return mirror.Records[Instance[P]]{Client: r.client, Path: coord.Join(r.path, name), Codec: r.codec, Decode: r.decode}, checkName(name)
}

func (r *Registry[P]) decode(node *coord.Node) (Instance[P], error) {
	return decodeStored[P](node.Data, r.codec)
}

func (r *Registry[P]) pathOf(name, id string) string { return coord.Join(coord.Join(r.path, name), id) }

func (r *Registry[P]) get(ctx context.Context, name, id string) (coord.Node, error) {
	if err := checkNames(name, id); err != nil {
		return coord.Node{}, err
	}
	node, err := r.client.Get(ctx, r.pathOf(name, id))
	if node.Dir {
		return coord.Node{}, coord.ErrNotFound
	}
	return node, err
}
