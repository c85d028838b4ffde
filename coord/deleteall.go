package coord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/coord/driver"
)

// DeleteAll removes the node at path and all that is beneath it, deepest first.
// It is not atomic, and succeeds if nothing is there. The client's root stays.
//
// Keys of other programs that are not valid paths are never deleted. On
// ZooKeeper the nodes above one must stay too, and the error is [ErrNotEmpty].
func (c *Client) DeleteAll(ctx context.Context, path string) error {
	if path == "/" && c.prefix == "" {
		return failure("delete", path, fmt.Errorf("%w: without a namespace, that is everything on the server", ErrInvalidPath))
	}
	var previous []Node
	for {
		nodes, err := c.List(ctx, path, Subtree)
		if err != nil {
			return err
		}
		nodes = slices.DeleteFunc(nodes, func(n Node) bool {
			// Deleting the topmost directories lets a backend that stores them sweep them all.
			topmost := n.Path == path || path == "/" && driver.Parent(n.Path) == path
			return n.Path == "/" || n.Dir && !topmost
		})
		err = c.deleteNodes(ctx, nodes)
		stuck := slices.EqualFunc(nodes, previous, func(a, b Node) bool { return a.Path == b.Path && a.Created == b.Created })
		if !errors.Is(err, ErrNotEmpty) || stuck {
			return err
		}
		previous = nodes // a child may have come since the listing
	}
}

// deleteNodes deletes one level at a time, concurrently, so that the deletes
// share commits. It goes on past nodes that turn out to have children.
func (c *Client) deleteNodes(ctx context.Context, nodes []Node) (notEmpty error) {
	var levels [driver.MaxPathDepth + 1][]string
	for _, n := range nodes {
		depth := strings.Count(n.Path, "/")
		levels[depth] = append(levels[depth], n.Path)
	}
	var first sync.Once
	for _, paths := range slices.Backward(levels[:]) {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4 * driver.MaxPaths)
		for _, path := range paths {
			group.Go(func() error {
				err := c.Delete(ctx, path, AnyVersion)
				if errors.Is(err, ErrNotEmpty) {
					first.Do(func() { notEmpty = err })
				} else if !errors.Is(err, ErrNotFound) {
					return err
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return notEmpty
}
