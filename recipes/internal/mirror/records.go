package mirror

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// Records are the children of a path, each of which holds one value. A child
// that cannot be decoded is skipped and logged, so that the rest are served.
type Records[V any] struct {
	Client *coord.Client
	Path   string
	Codec  codec.Codec // the user's, which Decode relies on
	Decode func(*coord.Node) (V, error)
	// Keep, if set, says which values to include.
	Keep func(V) bool
}

// Read returns the values that are on the server now, in the order of their names.
func (r Records[V]) Read(ctx context.Context) ([]V, error) {
	if err := coding.Check(r.Codec); err != nil {
		return nil, err
	}
	nodes, err := r.Client.List(ctx, r.Path, coord.Children)
	if err != nil {
		return nil, err
	}
	values := make([]V, 0, len(nodes))
	for i := range nodes {
		if value := r.decode(&nodes[i]); value != nil {
			values = append(values, *value)
		}
	}
	return values, nil
}

// Open returns a mirror of the values, which decodes each write once.
func (r Records[V]) Open(ctx context.Context) (*Mirror[V], error) {
	if err := coding.Check(r.Codec); err != nil {
		return nil, err
	}
	return Open(ctx, r.Client, r.Path, coord.Children, func(change coord.Change, _ *V) *V { return r.decode(change.New) })
}

// Watch is [Mirror.Lists] on a mirror that lasts as long as the loop.
func (r Records[V]) Watch(ctx context.Context) iter.Seq2[[]V, error] {
	return func(yield func([]V, error) bool) {
		m, err := r.Open(ctx)
		if err != nil {
			yield(nil, fault.Name("watch", r.Path, err))
			return
		}
		defer m.Close()
		m.Lists(ctx)(yield)
	}
}

func (r Records[V]) decode(node *coord.Node) *V {
	if node == nil || node.Dir {
		return nil
	}
	value, err := r.Decode(node)
	if err != nil {
		r.Client.Logger().Warn("node skipped", "path", node.Path, "cause", err)
		return nil
	}
	if r.Keep != nil && !r.Keep(value) {
		return nil
	}
	return &value
}
