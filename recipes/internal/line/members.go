package line

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
)

// An Owner is who made an entry. It is stored there as JSON, for people to read.
type Owner struct {
	Host  string    `json:"host"`
	PID   int       `json:"pid"`
	Label string    `json:"label,omitempty"`
	Since time.Time `json:"since"`
	// Candidate says that it is in an election, where nobody listens for Revoked.
	Candidate bool `json:"candidate,omitempty"`
	// Revoked says that it has been asked to let go.
	Revoked bool `json:"revoked,omitempty"`
}

var process = sync.OnceValue(func() Owner {
	host, _ := os.Hostname() // only ever shown
	return Owner{Host: host, PID: os.Getpid()}
})

// Self returns the owner of an entry that this process makes now.
func Self(label string) Owner {
	owner := process()
	owner.Label, owner.Since = label, time.Now().UTC()
	return owner
}

// Data returns the owner as an entry stores it.
func (o Owner) Data() []byte {
	data, _ := json.Marshal(o) // it has no field that can fail
	return data
}

// parseOwner takes data that is not ours, such as Curator's, for a label.
func parseOwner(data []byte) (owner Owner) {
	if string(data) == curatorRevoke {
		return Owner{Revoked: true}
	}
	if json.Unmarshal(data, &owner) != nil || owner.PID == 0 {
		return Owner{Label: string(data)}
	}
	return owner
}

// A Member is an entry as an onlooker sees it.
type Member struct {
	Owner
	Node coord.Node
	Kind Kind
	// Permits of Limit are what a Counted entry asks for. Curator's state no limit.
	Permits, Limit int
	// Holds says that nothing ahead blocks it.
	Holds bool
}

// Members returns the line at path, first come first, without joining it.
func Members(ctx context.Context, c *coord.Client, path string) ([]Member, error) {
	nodes, err := c.List(ctx, path, coord.Children)
	if err != nil {
		return nil, err
	}
	return Arrange(c.Logger(), nodes), nil
}

// Arrange returns the members among the children of a line's path, first come first.
func Arrange(log *slog.Logger, nodes []coord.Node) []Member {
	byName := make(map[string]coord.Node, len(nodes))
	for _, n := range nodes {
		byName[n.Name()] = n
	}
	view := newRoster(log, nodes)
	members := make([]Member, len(view.entries))
	holds := true
	for i, e := range view.entries {
		n := byName[e.name]
		holds = holds && view.lets(e)
		members[i] = Member{
			Owner: parseOwner(n.Data), Node: n,
			Kind: view.kindOf(e), Permits: e.permits, Limit: e.limit, Holds: holds,
		}
	}
	return members
}
