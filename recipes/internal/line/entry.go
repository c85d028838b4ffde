package line

import (
	"fmt"
	"strings"

	"github.com/quorate-go/quorate/coord"
)

// A Kind says which entries can hold at the same time.
type Kind int

const (
	// Exclusive holds alone.
	Exclusive Kind = iota
	// Shared holds beside other shared entries.
	Shared
	// Counted holds beside other counted entries, up to a limit.
	Counted
)

// A Marker ends the name of an entry, before the server's digits. These are the
// ones that Curator looks for, so that Go and Java can stand in one line.
type Marker string

// The markers. Read is Shared, Lease is Counted, and the others are Exclusive.
const (
	Lock  Marker = "lock-"
	Latch Marker = "latch-"
	Write Marker = "__WRIT__"
	Read  Marker = "__READ__"
	Lease Marker = "lease-"
)

var markers = []struct {
	Marker
	Kind
}{{Lock, Exclusive}, {Latch, Exclusive}, {Write, Exclusive}, {Read, Shared}, {Lease, Counted}}

// sharePrefix, before the ID of an exclusive entry, names a sibling which says
// that the entry is now shared. Curator sorts it last and so passes over it.
const sharePrefix = "~"

const permitsFormat = "%dof%d-"

// zooKeeperDigits end the name of another library's entry.
const zooKeeperDigits = 10

// MaxLimit keeps the sum of two counts of permits within 32 bits.
const MaxLimit = 1_000_000_000

// An entry is what a name tells about one member of the line.
type entry struct {
	name    string
	seq     int64
	kind    Kind
	permits int
	limit   int  // zero if the name does not say
	left    bool // its owner, in this client, is known to be done with it
}

// pattern returns the name of a new entry: ID-[PERMITSofLIMIT-]MARKER.
func (t Ticket) pattern() string {
	if t.Marker == Lease {
		return "*-" + fmt.Sprintf(permitsFormat, t.Permits, t.Limit) + string(Lease)
	}
	return "*-" + string(t.Marker)
}

// parseEntry fails for a node that is no entry.
func parseEntry(n coord.Node) (entry, bool) {
	e := entry{name: n.Name(), seq: n.Seq, permits: 1}
	stem := strings.TrimRight(e.name, "0123456789")
	for _, m := range markers {
		prefix, marked := strings.CutSuffix(stem, string(m.Marker))
		// A word such as "block-" or "release-" is no marker.
		if !marked || prefix != "" && !strings.HasSuffix(prefix, "-") && m.Marker[0] != '_' {
			continue
		}
		if e.kind = m.Kind; e.kind == Counted {
			e.parsePermits()
		}
		sequential := len(e.name)-len(stem) == zooKeeperDigits || isRandom(e.id())
		return e, sequential && n.Seq != coord.NoSeq && !n.Dir
	}
	return e, false
}

// isRandom recognises the text that coord puts in a sequential name.
func isRandom(id string) bool {
	return len(id) == 16 && !strings.ContainsFunc(id, func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
}

func (e *entry) parsePermits() {
	var permits, limit int32
	_, rest, _ := strings.Cut(e.name, "-")
	if _, err := fmt.Sscanf(rest, permitsFormat, &permits, &limit); err == nil && 0 < permits && permits <= limit && limit <= MaxLimit {
		e.permits, e.limit = int(permits), int(limit)
	}
}

// fitsBeside reports whether e's limit, if it has one, allows for so many
// permits. An entry with another limit would let in too many, so it blocks.
func (e entry) fitsBeside(other entry, permits int) bool {
	return e.limit == 0 || permits <= e.limit && (other.limit == 0 || other.limit == e.limit)
}

func (e entry) id() string {
	id, _, _ := strings.Cut(e.name, "-")
	return id
}
