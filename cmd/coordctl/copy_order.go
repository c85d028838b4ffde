package main

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/quorate-go/quorate/coord"
)

// A sequential node has no mark but its name. Its place in line is the revision
// that created it on etcd and Consul, and the ten digits that end its name on
// ZooKeeper. So a copy writes such siblings in turn, and for ZooKeeper numbers them.
var (
	// sequentialName also matches Curator's names, and some plain ones.
	sequentialName = regexp.MustCompile(`[A-Z2-7]{16}|[0-9]{10}$`)
	// ownName matches only what coord appends, and captures the path before the digits.
	ownName = regexp.MustCompile(`^(.*[A-Z2-7]{16}-)(?:[0-9]{10})?$`)
)

func looksSequential(n coord.Node) bool { return !n.Dir && sequentialName.MatchString(n.Name()) }

// stem returns what every copy of a sequential node has in common, or else "".
func stem(nodePath string) string {
	if match := ownName.FindStringSubmatch(nodePath); match != nil {
		return match[1]
	}
	return ""
}

// sortForCopy puts parents before children, and sequential siblings together and in order.
func sortForCopy(nodes []coord.Node) {
	places := map[string]uint64{}
	for _, n := range nodes {
		if looksSequential(n) {
			places[n.Path] = min(uint64(n.Seq), 1<<63) + 1 // as an unsigned number, NoSeq comes last
		}
	}
	slices.SortStableFunc(nodes, func(a, b coord.Node) int {
		return cmp.Or(cmp.Compare(path.Dir(a.Path), path.Dir(b.Path)), cmp.Compare(places[a.Path], places[b.Path]))
	})
}

// A placer chooses each node's path at the destination.
type placer struct {
	numbered bool
	stems    map[string]int        // how many of the source's nodes have each
	existing map[string]coord.Node // at the destination, by path
	copies   map[string]string     // the paths of those, by stem
	next     map[string]int64      // the next free number, by parent
	moved    map[string]string     // from the source's path, where it changes
	unplaced string                // the first node that needs a number and may not be renamed
}

func newPlacer(wanted, found []coord.Node, numbered bool) *placer {
	p := &placer{
		numbered: numbered, stems: map[string]int{}, existing: map[string]coord.Node{},
		copies: map[string]string{}, next: map[string]int64{}, moved: map[string]string{},
	}
	for _, n := range wanted {
		p.stems[stem(n.Path)]++
	}
	for _, n := range found {
		if n.Dir {
			continue
		}
		p.existing[n.Path] = n
		if s := stem(n.Path); s != "" {
			p.copies[s] = n.Path
			p.next[path.Dir(n.Path)] = max(p.next[path.Dir(n.Path)], n.Seq+1)
		}
	}
	return p
}

// place must be given the nodes in the order of sortForCopy.
func (p *placer) place(n coord.Node) string {
	parent := cmp.Or(p.moved[path.Dir(n.Path)], path.Dir(n.Path))
	to := path.Join(parent, n.Name())
	_, exists := p.existing[to]
	switch s := stem(to); {
	case exists || n.Ephemeral || !looksSequential(n):
	case s == "" || p.stems[stem(n.Path)] > 1: // coord never uses a stem twice
		if p.numbered {
			p.unplaced = cmp.Or(p.unplaced, n.Path)
		}
	case p.copies[s] != "":
		to = p.copies[s]
	case p.numbered:
		// ZooKeeper counts every create under the parent, so its own numbers go on from here.
		to = fmt.Sprintf("%s%010d", s, p.next[parent])
		p.next[parent]++
	}
	if to != n.Path {
		p.moved[n.Path] = to
	}
	return to
}
