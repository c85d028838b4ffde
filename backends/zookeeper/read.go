package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// window bounds the requests that one caller has in flight, and so how long a
// large load can keep a renewal waiting.
const window = 256

// Read implements [driver.Session].
func (s *session) Read(ctx context.Context, q driver.Query) (nodes []driver.Node, err error) {
	err = s.do(ctx, func(l *link) error {
		nodes, err = l.query(ctx, q)
		return err
	})
	return nodes, err
}

func (l *link) query(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	r := reader{link: l}
	read := func() error { return r.read(ctx, q) }
	var err error
	if q.Relaxed {
		err = read()
	} else {
		err = l.current(ctx, read)
	}
	if err != nil {
		return nil, err
	}
	return r.nodes, nil
}

// A reader gathers the answer to one query.
type reader struct {
	link    *link
	nodes   []driver.Node
	parents []string // nodes whose children have not been read
}

func (r *reader) read(ctx context.Context, q driver.Query) error {
	switch q.Scope {
	case driver.Names:
		return r.link.list(ctx, []string{q.Path}, func(parent string, names []string) {
			r.nodes = namedChildren(parent, names)
		})
	case driver.Children:
		return r.readChildren(ctx, []string{q.Path})
	}
	err := r.link.fetch(ctx, []string{q.Path}, getData, r.add)
	for q.Scope == driver.Subtree && err == nil && len(r.parents) > 0 {
		level := r.parents
		r.parents = nil
		err = r.readChildren(ctx, level)
	}
	return err
}

func (r *reader) add(path string, z znode) {
	if z.exists {
		r.nodes = append(r.nodes, z.node(path))
	}
	if z.NumChildren > 0 {
		r.parents = append(r.parents, path)
	}
}

// readChildren adds the children of parents. If one goes before its data is
// read, the rest may be a set that never existed, so that parent is listed
// again. Only newcomers are fetched then, which makes each round shorter.
func (r *reader) readChildren(ctx context.Context, parents []string) error {
	fetched := map[string]znode{}
	missing := func(path string) bool { return !fetched[path].exists }
	for len(parents) > 0 {
		families := make(map[string][]string, len(parents))
		var wanted []string
		err := r.link.list(ctx, parents, func(parent string, names []string) {
			families[parent] = childPaths(parent, names)
			wanted = append(wanted, families[parent]...)
		})
		if err != nil {
			return err
		}
		wanted = slices.DeleteFunc(wanted, func(path string) bool { return !missing(path) })
		if err := r.link.fetch(ctx, wanted, getData, func(path string, z znode) { fetched[path] = z }); err != nil {
			return err
		}
		parents = nil
		for parent, children := range families {
			if slices.ContainsFunc(children, missing) {
				parents = append(parents, parent)
				continue
			}
			r.nodes = slices.Grow(r.nodes, len(children))
			for _, path := range children {
				r.add(path, fetched[path])
			}
		}
	}
	return nil
}

func childPaths(parent string, names []string) []string {
	paths := make([]string, 0, len(names))
	for _, name := range names {
		if path := driver.Prefix(parent) + name; !hidden(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func namedChildren(parent string, names []string) []driver.Node {
	nodes := make([]driver.Node, 0, len(names))
	for _, path := range childPaths(parent, names) {
		nodes = append(nodes, named(path))
	}
	return nodes
}

// list calls found with the names of the children of each parent that exists.
func (l *link) list(ctx context.Context, parents []string, found func(parent string, names []string)) error {
	return l.pipeline(ctx, parents, getChildren, func(r request, d *decoder) {
		if d != nil {
			found(r.path, d.names())
		}
	})
}

// fetch calls found with what is at each path. ask is getData or stat.
func (l *link) fetch(ctx context.Context, paths []string, ask func(string) request, found func(string, znode)) error {
	return l.pipeline(ctx, paths, ask, func(r request, d *decoder) {
		if d == nil {
			found(r.path, znode{})
		} else {
			found(r.path, decodeZnode(r, d))
		}
	})
}

// pipeline asks about each path in order, a window at a time, and hands over
// each reply: nil if there is no such znode.
func (l *link) pipeline(ctx context.Context, paths []string, ask func(string) request, reply func(request, *decoder)) error {
	var inFlight []*call
	for i, path := range paths {
		for len(inFlight) < window && i+len(inFlight) < len(paths) {
			inFlight = append(inFlight, l.send(ask(paths[i+len(inFlight)])))
		}
		d, err := inFlight[0].wait(ctx)
		inFlight = inFlight[1:]
		switch {
		case err == nil:
			reply(ask(path), &d)
			err = d.err
		case errors.Is(err, codeNoNode):
			reply(ask(path), nil)
			err = nil
		}
		if err != nil {
			return fmt.Errorf("%q: %w", path, err)
		}
	}
	return nil
}
