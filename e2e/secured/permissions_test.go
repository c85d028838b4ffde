package secured

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/lock"
)

// watch returns a function that waits until a node has the data, or is gone if that is "".
func (f *fixture) watch(c *coord.Client, path string, scope coord.Scope) (await func(path, data string)) {
	f.Helper()
	next, stop := iter.Pull2(c.Watch(f.ctx, path, scope))
	f.Cleanup(stop)
	view := map[string]string{}
	advance := func() {
		f.Helper()
		update, err, _ := next()
		f.must(err)
		for _, change := range update.Changes {
			if delete(view, change.Path()); change.New != nil {
				view[change.Path()] = string(change.New.Data)
			}
		}
	}
	advance()
	return func(path, data string) {
		f.Helper()
		for view[path] != data {
			advance()
		}
	}
}

func (f *fixture) put(c *coord.Client, path, data string) {
	f.Helper()
	f.must(errorOf(c.Put(f.ctx, path, []byte(data))))
}

func leastPermissions(f *fixture) { f.work(f.open(f.url(f.writer))) }

// work has c do all that a writer may, partly on nodes that another identity made.
func (f *fixture) work(c *coord.Client) {
	rival := f.open(f.url(f.rival))
	await := f.watch(c, "/data", coord.Subtree)
	f.put(rival, "/data/a/b", "theirs")
	await("/data/a/b", "theirs")
	f.put(c, "/data/a/b", "ours")
	f.put(c, "/data/a", "over a directory")
	f.must(errorOf(c.Create(f.ctx, "/data/here", nil, coord.Ephemeral)))
	f.must(c.Delete(f.ctx, "/data/a/b", coord.AnyVersion))
	await("/data/a/b", "")
	f.must(c.DeleteAll(f.ctx, "/data"))

	f.must(errorOf(counter.New(rival, "/count").Add(f.ctx, 1)))
	if sum, err := counter.New(c, "/count").Add(f.ctx, 2); err != nil || sum != 3 {
		f.Errorf("the counter is %d, %v; want 3", sum, err)
	}

	first, err := lock.NewMutex(rival, "/lock").Acquire(f.ctx)
	f.must(err)
	outcome := make(chan error, 1)
	go func() {
		outcome <- lock.NewMutex(c, "/lock").Do(f.ctx, func(ctx context.Context, h *lock.Hold) error {
			return errorOf(c.Commit(ctx, h.Guard(), coord.CreateOp("/guarded", nil)))
		})
	}()
	for line := []string(nil); len(line) < 2 && len(outcome) == 0; {
		line, err = rival.Children(f.ctx, "/lock")
		f.must(err)
	}
	f.must(first.Release(f.ctx))
	f.must(<-outcome)
	f.must(errorOf(rival.Get(f.ctx, "/guarded")))
}

func readOnly(f *fixture) {
	writer, c := f.open(f.url(f.writer)), f.open(f.url(f.reader))
	session, err := c.Session(f.ctx)
	f.must(err)
	awaitSelf, awaitChild, awaitTree := f.watch(c, "/data/a", coord.Self), f.watch(c, "/data", coord.Children), f.watch(c, "/data", coord.Subtree)
	f.put(writer, "/data/a", "one")
	for _, await := range []func(path, data string){awaitSelf, awaitChild, awaitTree} {
		await("/data/a", "one")
	}
	hold, err := lock.NewMutex(writer, "/lock").Acquire(f.ctx)
	f.must(err)
	f.must(errorOf(counter.New(writer, "/count").Add(f.ctx, 7)))

	for what, err := range map[string]error{
		"create":  errorOf(c.Create(f.ctx, "/data/b", nil)),
		"claim":   errorOf(c.Create(f.ctx, "/data/c", nil, coord.Ephemeral)),
		"put":     errorOf(c.Put(f.ctx, "/data/a", nil)),
		"delete":  c.Delete(f.ctx, "/data/a", coord.AnyVersion),
		"wipe":    c.DeleteAll(f.ctx, "/data"),
		"acquire": errorOf(lock.NewMutex(c, "/lock").Acquire(f.ctx)),
		"evict":   lock.Evict(f.ctx, c, "/lock", hold.Token()),
		"add":     errorOf(counter.New(c, "/count").Add(f.ctx, 1)),
	} {
		f.denied(what, err)
	}

	if node, err := c.Get(f.ctx, "/data/a"); err != nil || string(node.Data) != "one" {
		f.Errorf("Get = %+v, %v", node, err)
	}
	if _, err := c.Get(f.ctx, "/missing"); !errors.Is(err, coord.ErrNotFound) {
		f.Errorf("Get of a missing node: %v", err)
	}
	if sum, err := counter.New(c, "/count").Get(f.ctx); err != nil || sum != 7 {
		f.Errorf("the counter is %d, %v; want 7", sum, err)
	}
	if line, err := lock.Contenders(f.ctx, c, "/lock"); err != nil || len(line) != 1 || line[0].Token != hold.Token() {
		f.Errorf("Contenders = %+v, %v; want the holder", line, err)
	}
	f.must(session.Err()) // refusals cost no session
}

func rootOfNamespace(f *fixture) {
	c := f.open(f.url(f.rootReader()))
	await := f.watch(c, "/", coord.Subtree)
	f.put(f.open(f.url(f.writer)), "/a/b", "data")
	await("/a/b", "data")
	f.must(errorOf(c.Get(f.ctx, "/")))
	f.must(errorOf(c.List(f.ctx, "/", coord.Subtree)))
}

// Anonymous clients are refused the namespace, so whatever works is done as the writer.
func identityLasts(f *fixture) {
	p, err := proxy.New(f.addr())
	f.must(err)
	f.Cleanup(func() { p.Close() })
	c := f.open(withOptions(strings.Replace(f.url(f.writer), f.addr(), p.Addr(), 1), "ttl=3s"))
	rival := f.open(f.url(f.rival))
	await, awaitRival := f.watch(c, "/data", coord.Children), f.watch(rival, "/data", coord.Children)
	goesOn := func(after string) {
		f.Helper()
		f.put(rival, "/data/theirs", after)
		await("/data/theirs", after)
		f.put(c, "/data/ours", after)
		awaitRival("/data/ours", after)
	}
	goesOn("login")

	p.Reset()
	goesOn("a dropped connection")

	claim, _, err := c.Claim(f.ctx, "/data/alive", []byte("yes"))
	f.must(err)
	awaitRival("/data/alive", "yes")
	p.Cut()
	awaitRival("/data/alive", "")
	<-claim.Context().Done()
	p.Reset()
	p.Heal()
	goesOn("an expired session")

	f.lapse(f.writer)
	goesOn("a lapsed token")
	f.lapse(f.writer)
	p.Reset()
	goesOn("both at once")
}

func optionsInCode(f *fixture) {
	credentials := coord.WithCredentials(f.writer.User, f.writer.Password)
	if f.kind == servers.Consul {
		credentials = coord.WithToken(f.writer.Token)
	}
	// The URL asks for plain text and has a wrong secret.
	url, _, _ := strings.Cut(strings.Replace(f.url(f.impostor()), "+tls", "", 1), "?")
	if f.kind == servers.Consul {
		url += "?token=" + f.impostor().Token
	}
	c := f.open(url, credentials, coord.WithTLS(f.server.Certificates().Config()))
	f.put(c, "/a", "data")
}
