package kit

import (
	"slices"

	"github.com/quorate-go/quorate/coord"
)

// A Client is a coord client in the case's namespace, with faults of its own.
type Client struct {
	*coord.Client
	*Conn
}

// Client opens a client with a long TTL, which is closed after the case.
func (e *Env) Client(options ...coord.Option) *Client {
	c, err := e.Open(e.Conn(), options...)
	e.NoError(err, "a client opens on a healthy server")
	return c
}

// ShortLived is the option for a client whose session a case waits out.
func ShortLived() coord.Option { return coord.WithSessionTTL(ShortTTL) }

// Open is [Env.Client] for a case that breaks the opening itself.
func (e *Env) Open(conn *Conn, options ...coord.Option) (*Client, error) {
	defaults := []coord.Option{
		coord.WithDriver(conn.Link.Open), coord.WithNamespace(e.Namespace()),
		coord.WithSessionTTL(LongTTL), coord.WithConnectTimeout(Patience / 2),
	}
	c, err := coord.Open(e.ctx, e.backend.URL, slices.Concat(defaults, options)...)
	if err != nil {
		return nil, err
	}
	e.Cleanup(func() {
		conn.Link.Disarm()
		conn.Net.Heal()
		c.Close()
	})
	return &Client{c, conn}, nil
}

// AwaitState waits until the client is in the given state.
func (e *Env) AwaitState(c *Client, want coord.State, rule string) {
	for state := range c.States(e.Timeout(Patience)) {
		if state == want {
			return
		}
	}
	e.Fatalf("%s: the client is %v, and should become %v", rule, c.State(), want)
}
