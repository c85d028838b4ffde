package zookeeper

import (
	"context"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// A survey is what a commit takes the server to hold. A quick one trusts hints
// and hopes for the usual case. A thorough one reads all that matters.
type survey struct {
	thorough bool
	// znodes lacks the paths that are taken to be as the commit needs them.
	znodes map[string]znode
	// beneath has an entry for each znode with children that may have to go.
	beneath map[string]contents
	// markers has the children of those that exist, for the znodes that may go.
	markers map[string][]string
}

func newSurvey(thorough bool) *survey {
	return &survey{thorough: thorough, znodes: map[string]znode{}, beneath: map[string]contents{}, markers: map[string][]string{}}
}

// contents is what lies beneath a znode.
type contents struct {
	occupied  bool      // by a node
	pin       znode     // the driver's own child
	leftovers []request // remove everything else, parents first
}

func (s *session) survey(ctx context.Context, l *link, ops []driver.Op, thorough bool) (*survey, error) {
	v := newSurvey(thorough)
	var epochs, paths []string
	for _, op := range ops {
		if !thorough && s.guess(v, op) || op.Unique && s.recall(v, op) {
			continue
		}
		paths = append(paths, op.Path)
		if op.Kind == driver.Create {
			paths = slices.AppendSeq(append(paths, privateOf(op.Path)), driver.Ancestors(op.Path, "/"))
			if marker, ok := markerOf(op.Path, s.cfg.Namespace); ok && reusable(op) && !op.Ephemeral {
				paths = append(paths, marker)
			}
		}
		if epoch, ok := epochOf(op.Path, s.cfg.Namespace); ok && reusable(op) {
			epochs = append(epochs, epoch)
		}
	}
	if thorough && len(epochs) > 0 {
		paths = slices.AppendSeq(paths, driver.Ancestors(epochs[0], "/"))
	}
	// Epochs come first, so that they vouch for what is read after them.
	err := l.fetch(ctx, slices.Concat(distinct(epochs), distinct(paths)), stat, func(path string, z znode) {
		v.znodes[path] = z
	})
	if err != nil {
		return nil, err
	}
	return v, s.surveyRemovals(ctx, l, v, ops)
}

// surveyRemovals adds what it takes to remove the znodes that ops do away with.
func (s *session) surveyRemovals(ctx context.Context, l *link, v *survey, ops []driver.Op) (err error) {
	var toMark []string
	for _, op := range ops {
		z := v.znodes[op.Path]
		goes := op.Kind == driver.Delete && !z.dir || op.Kind == driver.Create && op.Ephemeral && z.dir
		if goes && z.NumChildren > 0 {
			if v.beneath[op.Path], err = l.explore(ctx, op.Path); err != nil {
				return err
			}
		}
		if c := v.beneath[op.Path]; goes && !c.occupied {
			toMark = append(toMark, pathsOf(c.leftovers)...)
			if v.mayBeContainer(op.Path) {
				toMark = append(toMark, op.Path)
			}
		}
	}
	return s.surveyMarkers(ctx, l, v, toMark)
}

// mayBeContainer goes by what is known of a znode, as the server does not tell.
func (v *survey) mayBeContainer(path string) bool {
	pin := v.beneath[path].pin
	return v.znodes[path].dir || pin.exists && pin.Version == 0
}

// guess reports whether op is worth trying without a read.
func (s *session) guess(v *survey, op driver.Op) bool {
	if op.Kind == driver.Create {
		if parent := driver.Parent(op.Path); parent != "/" && s.hints.likelyMissing(parent) {
			v.znodes[parent] = znode{}
		}
		return true
	}
	if op.Unique || op.Version != 0 {
		return false
	}
	// Whatever has a version above 0 is a node, and not a directory.
	last := s.hints.stamp(op.Path)
	if last.version > 0 {
		v.assume(op.Path, last)
	}
	return last.version > 0
}

// recall reports whether all that a Unique op needs is known for certain.
func (s *session) recall(v *survey, op driver.Op) bool {
	if op.Kind == driver.Create {
		return false
	}
	if op.Version == 0 {
		return true
	}
	last := s.hints.stamp(op.Path)
	if last.revision == op.Version {
		v.assume(op.Path, last)
	}
	return last.revision == op.Version
}

func (v *survey) assume(path string, s stamp) {
	v.znodes[path] = znode{exists: true, Stat: zk.Stat{Mzxid: s.revision, Version: s.version}}
}

func distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// explore looks beneath root, a level at a time, until it meets a node.
func (l *link) explore(ctx context.Context, root string) (c contents, err error) {
	for parents := []string{root}; len(parents) > 0; {
		var level []string
		err = l.list(ctx, parents, func(parent string, names []string) {
			for _, name := range names {
				level = append(level, driver.Prefix(parent)+name)
			}
		})
		parents = nil
		for batch := range slices.Chunk(level, window) {
			if err == nil && !c.occupied {
				err = l.fetch(ctx, batch, stat, func(path string, z znode) {
					c.add(root, path, z)
					if z.NumChildren > 0 {
						parents = append(parents, path)
					}
				})
			}
		}
		if err != nil || c.occupied {
			break
		}
	}
	return c, err
}

func (c *contents) add(root, at string, z znode) {
	name := path.Base(at)
	switch {
	case !z.exists:
	case at == privateOf(root):
		c.pin = z
	case private(at):
		c.leftovers = append(c.leftovers, remove(at, anyVersion))
	case z.dir && (name == driver.Receipts || driver.CheckName(name) == nil):
		c.leftovers = append(c.leftovers, remove(at, 0))
	default:
		c.occupied = true
	}
}
