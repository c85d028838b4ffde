package coord

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Client reads, writes and watches the nodes under one namespace. It is safe
// for concurrent use, and one is enough for a program.
//
// A path is "/" or names that each follow one slash, such as "/locks/billing".
// See [CheckName] for the names. With the namespace, a path has at most 1,024
// bytes and 24 levels.
type Client struct {
	conn    *conn
	prefix  string // the namespace, or "" for none
	relaxed bool
	derived bool
}

// Open connects to the servers that url names, and returns once it has a session:
//
//	scheme[+tls]://[user:password@]host[:port][,host[:port]...][/namespace][?ttl=15s&connect_timeout=5s]
//
// The scheme's backend must be imported. The context bounds the opening alone.
func Open(ctx context.Context, url string, options ...Option) (*Client, error) {
	settings, err := newSettings(url, options)
	if err != nil {
		return nil, fmt.Errorf("open: %w", err)
	}
	conn, err := connect(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", settings.Address(), err)
	}
	return &Client{conn: conn, prefix: strings.TrimSuffix(settings.Namespace, "/")}, nil
}

// Close cancels everything held, ends the session and stops the client's
// goroutines. Calls under way fail with [ErrClosed]. Work that a recipe is
// running under a lock or as leader gets [Session.Margin] to stop before rivals
// are let in. If the server does not answer within a second, the session is left
// to expire there.
//
// Close may be called again. On a derived client it does nothing.
func (c *Client) Close() error {
	if !c.derived {
		c.conn.close()
	}
	return nil
}

// Sub derives a client whose root is path. The two share one session.
func (c *Client) Sub(path string) (*Client, error) {
	abs, err := c.absolute(path)
	if err != nil {
		return nil, failure("sub", path, err)
	}
	return &Client{conn: c.conn, prefix: strings.TrimSuffix(abs, "/"), relaxed: c.relaxed, derived: true}, nil
}

// Relaxed derives a client whose reads, and the first snapshots of whose
// watches, may miss recent writes of other sessions. They still reflect what
// this session has written or seen. On some backends that is cheaper.
func (c *Client) Relaxed() *Client {
	return &Client{conn: c.conn, prefix: c.prefix, relaxed: true, derived: true}
}

// Namespace returns the client's root as a path on the server.
func (c *Client) Namespace() string {
	if c.prefix == "" {
		return "/"
	}
	return c.prefix
}

// ID returns a random name that only clients derived from the same [Open] share.
func (c *Client) ID() string { return c.conn.id }

// Logger returns the logger given to [WithLogger], for recipes to use.
func (c *Client) Logger() *slog.Logger { return c.conn.Logger }

// Go runs a recipe's background task, which must return soon after its context
// ends. [Client.Close] ends that context and waits for the task, so the task must
// not call Close, or code of the user's that might. On a closed client, Go runs
// nothing and returns false.
func (c *Client) Go(task func(ctx context.Context)) bool {
	return c.conn.spawn(func() { task(c.conn.ctx) })
}

// CheckName fails with [ErrInvalidPath] unless name can be one level of a path.
// A name is UTF-8 text with no slash, no control character, no space at either
// end, and no private-use character or character past U+FFEF, such as an emoji.
// The names ".", "..", ".quorate" and "~quorate" are reserved.
func CheckName(name string) error { return driver.CheckName(name) }

// Join returns the path of the child of parent that has the given name. Unlike
// [path.Join] it cleans nothing, so that a bad path stays one.
func Join(parent, name string) string {
	if parent == "" {
		return name
	}
	return driver.Prefix(parent) + name
}

// absolute checks path and returns it as the server knows it.
func (c *Client) absolute(path string) (string, error) {
	if path == "/" {
		return c.Namespace(), nil
	}
	if strings.HasPrefix(path, "/") {
		path = c.prefix + path
	}
	return path, driver.CheckPath(path)
}

// relative undoes absolute for a client with the given prefix.
func relative(prefix, abs string) string {
	if len(abs) <= len(prefix) {
		return "/"
	}
	return abs[len(prefix):]
}

// newID returns 80 random bits as text of a fixed length.
func newID() string { return rand.Text()[:16] }
