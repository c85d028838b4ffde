package queue

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/quorate-go/quorate/coord"
)

// A layout is the path of a queue. An item has one name in all three of its directories.
type layout string

func (l layout) items() string  { return coord.Join(string(l), "items") }
func (l layout) claims() string { return coord.Join(string(l), "claims") }

func (l layout) item(name string) string  { return coord.Join(l.items(), name) }
func (l layout) claim(name string) string { return coord.Join(l.claims(), name) }
func (l layout) rejected(name string) string {
	return coord.Join(coord.Join(string(l), "rejected"), name)
}

// terms are kept in an item's name, so that consumers need only names to choose.
type terms struct {
	priority int64
	due      int64 // in Unix milliseconds
}

func (t terms) pattern() string { return fmt.Sprintf("item_%d_%d_", t.priority, t.due) }

// An entry is what a listing says of an item.
type entry struct {
	name string
	seq  int64
	terms
}

func parseEntry(n coord.Node) (e entry, ok bool) {
	e = entry{name: n.Name(), seq: n.Seq}
	parts := strings.Split(e.name, "_")
	if len(parts) != 4 || parts[0] != "item" {
		return e, false
	}
	var badPriority, badDue error
	e.priority, badPriority = strconv.ParseInt(parts[1], 10, 64)
	e.due, badDue = strconv.ParseInt(parts[2], 10, 64)
	return e, badPriority == nil && badDue == nil
}

// before is the order in which items go out. As an unsigned number, [coord.NoSeq] comes last.
func (e entry) before(other entry) bool {
	order := cmp.Or(cmp.Compare(e.priority, other.priority), cmp.Compare(uint64(e.seq), uint64(other.seq)))
	return order < 0 || order == 0 && e.name < other.name
}
