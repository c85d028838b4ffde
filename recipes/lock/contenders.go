package lock

import (
	"context"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A Contender holds a lock or waits for it.
type Contender struct {
	Holds bool
	// Token is that of its hold, now or to come.
	Token int64
	// Path is that of its entry.
	Path string

	// For an entry made by another library, Label is the entry's data and the
	// rest is zero.
	Host  string
	PID   int
	Label string
	Since time.Time // when it joined the line, by its own clock
}

// Contenders lists the holders and then the waiters of the lock at path, in
// order, without joining them.
func Contenders(ctx context.Context, c *coord.Client, path string) ([]Contender, error) {
	members, err := line.Members(ctx, c, path)
	if err != nil {
		return nil, err
	}
	contenders := make([]Contender, len(members))
	for i, m := range members {
		contenders[i] = Contender{
			Holds: m.Holds, Token: m.Node.Created, Path: m.Node.Path,
			Host: m.Host, PID: m.PID, Label: m.Label, Since: m.Since,
		}
	}
	return contenders, nil
}
