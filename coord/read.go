package coord

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// Get returns the node at path, which may be a directory, or [ErrNotFound]. Like
// every read, it reflects all writes completed before the call.
func (c *Client) Get(ctx context.Context, path string) (Node, error) {
	return call(ctx, c, "get", path, func(ctx context.Context) (Node, error) {
		nodes, err := c.list(ctx, path, Self)
		switch {
		case err != nil:
			return Node{}, err
		case len(nodes) > 0:
			return nodes[0], nil
		case path == "/":
			return Node{Path: path, Dir: true}, nil
		}
		return Node{}, ErrNotFound
	})
}

// Exists reports whether there is a node or a directory at path.
func (c *Client) Exists(ctx context.Context, path string) (bool, error) {
	_, err := c.Get(ctx, path)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Children returns the sorted names of the children of path, as one snapshot. A
// missing node has none.
func (c *Client) Children(ctx context.Context, path string) ([]string, error) {
	nodes, err := c.List(ctx, path, Names)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name()
	}
	return names, nil
}

// List returns the nodes that scope selects at path, sorted by path; none if
// path is missing. Their data need not be from one moment.
func (c *Client) List(ctx context.Context, path string, scope Scope) ([]Node, error) {
	return call(ctx, c, "list", path, func(ctx context.Context) ([]Node, error) { return c.list(ctx, path, scope) })
}

func (c *Client) list(ctx context.Context, path string, scope Scope) ([]Node, error) {
	q, err := c.query(path, scope)
	if err != nil {
		return nil, err
	}
	var found []driver.Node
	err = c.conn.withSession(ctx, func(ctx context.Context, s *Session, failures int) (err error) {
		ctx, cancel := ctxs.Either(ctx, s.ctx)
		defer cancel()
		found, err = s.read(ctx, q.Query, failures)
		return err
	})
	if err != nil {
		return nil, err
	}
	return q.arrange(found), nil
}

// read makes one attempt.
func (s *Session) read(ctx context.Context, q driver.Query, failures int) ([]driver.Node, error) {
	bounded, cancel := context.WithTimeout(ctx, s.patience(failures))
	defer cancel()
	nodes, err := s.backend.Read(bounded, q)
	switch {
	case err == nil || refused(err):
		return nodes, err
	case ctx.Err() != nil:
		return nil, retryable{ctxs.Ended(ctx)}
	}
	return nil, s.failed(err)
}

// readOwn reads for the session's own purposes, for as long as it lasts.
func (s *Session) readOwn(path string, scope driver.Scope) (nodes []driver.Node, err error) {
	err = backoff.run(s.ctx, func(failures int) (err error) {
		nodes, err = s.read(s.ctx, driver.Query{Path: path, Scope: scope}, failures)
		return err
	})
	return nodes, err
}
