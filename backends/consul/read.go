package consul

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// fewDescendants is how many unwanted keys are cheaper to fetch than to avoid.
const fewDescendants = 64

func (s *session) fetch(ctx context.Context, t target) (r reply, err error) {
	if t == (target{oneKey, ""}) {
		return r, context.Cause(s.life) // the root is no key
	}
	err = s.send(ctx, func(ctx context.Context, client *api.Client) (err error) {
		r, err = t.fetch(client, s.agents.reading(ctx))
		return err
	})
	return r, harmless(err)
}

// Read always asks the leader: Consul has no cheaper mode that keeps a
// session's own writes in view.
func (s *session) Read(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	if q.Scope == driver.Self {
		nodes, err := s.readSelf(ctx, q)
		return nodes, s.explain(err)
	}
	v, err := s.look(ctx, q)
	return v.nodes, s.explain(err)
}

func (s *session) readSelf(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	for {
		v, err := s.look(ctx, q)
		if err != nil || len(v.nodes) > 0 {
			return v.nodes, err
		}
		outline, err := s.fetch(ctx, outlineOf(q.Path))
		if err != nil {
			return nil, err
		}
		if slices.Contains(outline.keys, keyOf(q.Path)) {
			continue // created just now
		}
		if q.Path != "/" && !slices.Contains(outline.keys, prefixOf(q.Path)) {
			return nil, nil
		}
		if found, err := s.hasNodes(ctx, prefixOf(q.Path)); !found {
			return nil, err
		}
		return []driver.Node{{Path: q.Path, Dir: true}}, nil
	}
}

// hasNodes reports whether any key that starts with prefix is a node.
func (s *session) hasNodes(ctx context.Context, prefix string) (bool, error) {
	for _, f := range []form{topKeys, allKeys} {
		r, err := s.fetch(ctx, target{f, prefix})
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(r.keys, func(key string) bool { return driver.IsNode(pathOf(key)) }) {
			return true, nil
		}
	}
	return false, nil
}

// look reads what q selects, short of working out whether q.Path is a directory.
func (s *session) look(ctx context.Context, q driver.Query) (view, error) {
	if wantsChildren(q) && !s.flat.Contains(q.Path) {
		if v, ok, err := s.skim(ctx, q); ok || err != nil {
			return v, err
		}
	}
	r, err := s.fetch(ctx, targetOf(q))
	if err != nil {
		return view{}, err
	}
	return s.viewOf(q, r), nil
}

// skim reads a node's children without the values beneath them. It gives up
// where a plain listing is better.
func (s *session) skim(ctx context.Context, q driver.Query) (_ view, ok bool, _ error) {
	prefix := prefixOf(q.Path)
	r, err := s.fetch(ctx, target{allKeys, prefix})
	if err != nil || len(r.keys) == 0 {
		return view{index: r.index}, true, err
	}
	var children []string
	dirs := map[string]bool{}
	for _, key := range r.keys {
		if !driver.IsNode(pathOf(key)) {
			continue
		}
		if name, _, deeper := strings.Cut(key[len(prefix):], "/"); deeper {
			dirs[prefix+name] = true
		} else {
			children = append(children, key)
		}
	}
	if isFlat(len(children), len(r.keys)) {
		return view{}, false, nil
	}
	pairs, err := s.getAll(ctx, children)
	if err != nil || len(pairs) < len(children) { // no longer one snapshot
		return view{}, false, err
	}
	nodes := nodesOf(q, pairs)
	for _, key := range children {
		delete(dirs, key)
	}
	for key := range dirs {
		nodes = append(nodes, driver.Node{Path: pathOf(key), Dir: true})
	}
	return view{nodes: nodes, index: r.index, large: true}, true, nil
}

// noteShape remembers whether path's children are best read by a plain listing.
func (s *session) noteShape(path string, descendants []driver.Node) (flat bool) {
	children := 0
	for _, node := range descendants {
		if driver.Parent(node.Path) == path {
			children++
		}
	}
	if !isFlat(children, len(descendants)) {
		s.flat.Remove(path)
		return false
	}
	s.flat.Add(path, nil)
	return true
}

func isFlat(children, descendants int) bool {
	return descendants-children <= max(children, fewDescendants)
}

func wantsChildren(q driver.Query) bool { return q.Scope == driver.Names || q.Scope == driver.Children }
