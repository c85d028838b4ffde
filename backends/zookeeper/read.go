package zookeeper

import (
	"context"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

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
