package promises

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }

// describe lists the written nodes in order, as "path=data".
func describe(nodes []coord.Node) string {
	var pairs []string
	for _, n := range nodes {
		if !n.Dir {
			pairs = append(pairs, fmt.Sprintf("%s=%s", n.Path, n.Data))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// tree describes all that c can see.
func tree(e *kit.Env, c *kit.Client) string {
	return describe(kit.Must(c.List(e.Context(), "/", coord.Subtree)))
}

func children(e *kit.Env, c *kit.Client, path string) string {
	return strings.Join(kit.Must(c.Children(e.Context(), path)), " ")
}

func nodes(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	e.WantError(errorOf(c.Get(ctx, "/a")), coord.ErrNotFound, "a missing node cannot be read")
	e.Require(!kit.Must(c.Exists(ctx, "/a")), "a missing node does not exist")

	first := kit.Must(c.Create(ctx, "/a", []byte("1")))
	n := kit.Must(c.Get(ctx, "/a"))
	e.Require(n.Path == "/a" && string(n.Data) == "1" && n.Version == first.Version && !n.Ephemeral && !n.Dir,
		"a node reads as it was created: got %+v after %+v", n, first)
	err := errorOf(c.Create(ctx, "/a", nil))
	e.WantError(err, coord.ErrExists, "a node is created once")
	named, ok := errors.AsType[*coord.Error](err)
	e.Require(ok && named.Op == "create" && named.Path == "/a", "an error names the operation and the path: got %v", err)

	second := kit.Must(c.Set(ctx, "/a", []byte("1"), first.Version))
	e.WantError(errorOf(c.Set(ctx, "/a", nil, first.Version)), coord.ErrConflict, "a version matches one write")
	e.WantError(c.Delete(ctx, "/a", first.Version), coord.ErrConflict, "a version matches one write")
	e.NoError(c.Delete(ctx, "/a", second.Version), "a delete at the current version succeeds")

	kit.Must(c.Put(ctx, "/a", []byte("1")))
	for _, old := range []coord.Version{first.Version, second.Version, 0} {
		e.WantError(errorOf(c.Set(ctx, "/a", nil, old)), coord.ErrConflict, "a re-created node matches no old version")
	}
	kit.Must(c.Put(ctx, "/a", []byte("2")))
	kit.Equal(e, tree(e, c), "/a=2", "Put creates or replaces")
}

func sequentialNodes(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	var made []coord.Result
	for _, mode := range []coord.Mode{0, coord.Ephemeral, coord.Listed, coord.Ephemeral | coord.Listed} {
		r := kit.Must(c.Create(ctx, "/q/item-", nil, coord.Sequential, mode))
		e.Require(len(made) == 0 || r.Seq > made[len(made)-1].Seq, "Seq orders live siblings: %+v came after %+v", r, made)
		made = append(made, r)
		e.Require(mode&coord.Listed == 0 || len(r.Siblings) == len(made), "a Listed create lists its siblings: got %+v", r.Siblings)
		n := kit.Must(c.Get(ctx, r.Path))
		e.Require(n.Seq == r.Seq && n.Ephemeral == (mode&coord.Ephemeral != 0), "a sequential node reads as it was created: got %+v after %+v", n, r)
	}
	c.Close()
	kit.Equal(e, len(kit.Must(e.Client().Children(ctx, "/q"))), 2, "only persistent nodes outlast their client")
}

func ancestorsAreImplicit(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	kit.Must(c.Create(ctx, "/a/b/leaf", []byte("x"), coord.Ephemeral))
	dir := kit.Must(c.Get(ctx, "/a/b"))
	e.Require(dir.Dir && len(dir.Data) == 0, "an ancestor that nobody wrote reads as an empty directory: got %+v", dir)
	kit.Equal(e, children(e, c, "/"), "a", "a directory is listed")
	e.WantError(errorOf(c.Set(ctx, "/a/b", nil, coord.AnyVersion)), coord.ErrNotFound, "for writes a directory is absent")
	e.WantError(errorOf(c.Create(ctx, "/a/b/leaf/child", nil)), coord.ErrEphemeralParent, "ephemeral nodes are leaves")

	kit.Must(c.Create(ctx, "/a", []byte("kept")))
	e.WantError(c.Delete(ctx, "/a", coord.AnyVersion), coord.ErrNotEmpty, "a delete never takes a child with it")
	e.NoError(c.Delete(ctx, "/a/b/leaf", coord.AnyVersion), "a leaf can be deleted")
	kit.Equal(e, tree(e, c), "/a=kept", "data written over a directory outlasts its children")

	e.Parallel(40, func(i int) { kit.Must(c.Put(ctx, fmt.Sprintf("/a/%d/%d", i%4, i), nil)) })
	kit.Must(c.Put(ctx, "/a/0", nil))
	kit.Must(c.Put(ctx, "/ab", []byte("spared")))
	e.NoError(c.DeleteAll(ctx, "/a"), "DeleteAll removes a tree")
	kit.Equal(e, tree(e, c), "/ab=spared", "DeleteAll removes its tree and nothing else")
}

// dataIsPlain checks that coord adds nothing to what a driver stores. How that
// looks to the server's own tools is for each backend's own tests.
func dataIsPlain(e *kit.Env) {
	c, raw, ctx := e.Client(), e.Session(), e.Context()
	read := func(path string) []driver.Node {
		return kit.Must(raw.Read(ctx, driver.Query{Path: e.Namespace() + path}))
	}
	kit.Must(c.Create(ctx, "/ours", []byte("\x00plain\xff")))
	stored := read("/ours")
	e.Require(len(stored) == 1 && string(stored[0].Data) == "\x00plain\xff", "the key is the path and the value is the data: got %+v", stored)

	const hidden = "/" + driver.Receipts + "/theirs"
	kit.Must(raw.Commit(ctx, []driver.Op{
		{Kind: driver.Create, Path: e.Namespace() + "/theirs/key", Data: []byte("value")},
		{Kind: driver.Create, Path: e.Namespace() + hidden, Ephemeral: true, Unique: true},
	}))
	kit.Equal(e, tree(e, c), "/ours=\x00plain\xff /theirs/key=value", "what others wrote reads as an ordinary tree")
	kit.Equal(e, children(e, c, "/"), "ours theirs", "names outside the grammar are skipped")
	e.NoError(c.DeleteAll(ctx, "/"), "DeleteAll empties a namespace")
	kit.Equal(e, tree(e, c), "", "DeleteAll empties a namespace")
	kit.Equal(e, len(read(hidden)), 1, "names outside the grammar are never deleted")
}

func namespaces(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	derived := kit.Must(c.Sub("/team"))
	opened := e.Client(coord.WithNamespace(e.Namespace() + "/team"))
	kit.Equal(e, kit.Must(derived.Create(ctx, "/a", []byte("1"))).Path, "/a", "paths are within the client's namespace")
	kit.Must(opened.Create(ctx, "/b", []byte("2")))
	kit.Must(c.Create(ctx, "/teammate", []byte("3")))
	kit.Equal(e, tree(e, opened), "/a=1 /b=2", "a client sees only its namespace")
	kit.Equal(e, tree(e, c), "/team/a=1 /team/b=2 /teammate=3", "a namespace is an ordinary path to the client above it")
}

func transactions(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	made := kit.Must(c.Commit(ctx, coord.CreateOp("/a", []byte("1")), coord.CreateOp("/b", []byte("1"))))
	ops := []coord.Op{
		coord.SetOp("/a", []byte("2"), made[0].Version), coord.CheckOp("/a", made[0].Version),
		coord.DeleteOp("/b", made[1].Version), coord.CreateOp("/c/d", []byte("2")),
	}
	err := errorOf(c.Commit(ctx, append(slices.Clip(ops), coord.CheckOp("/missing", coord.AnyVersion))...))
	named, ok := errors.AsType[*coord.Error](err)
	e.Require(ok && named.Path == "/missing" && errors.Is(err, coord.ErrNotFound), "a transaction's error names the operation that failed: got %v", err)
	kit.Equal(e, tree(e, c), "/a=1 /b=1", "a transaction that fails applies nothing")

	e.NoError(errorOf(c.Commit(ctx, ops...)), "conditions are judged on the state before")
	kit.Equal(e, tree(e, c), "/a=2 /c/d=2", "a transaction that succeeds applies everything")
	e.NoError(errorOf(c.Commit(ctx, creates(driver.MaxPaths, 8<<10)...)), "a transaction within the limits passes on every backend")
}

func creates(n, size int) (ops []coord.Op) {
	for i := range n {
		ops = append(ops, coord.CreateOp(fmt.Sprint("/n", i), make([]byte, size)))
	}
	return ops
}

func badInputSendsNothing(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	for _, path := range []string{
		"", "a", "/a/", "//a", "/a/../b", "/.", "/a\x00", "/\xff", "/🙂", "/ a", "/" + driver.Receipts, "/a/" + driver.Private,
		"/" + strings.Repeat("x", driver.MaxPathBytes), strings.Repeat("/x", driver.MaxPathDepth+1),
	} {
		rule := fmt.Sprintf("the path %.40q is outside the grammar", path)
		e.WantError(errorOf(c.Create(ctx, path, nil)), coord.ErrInvalidPath, rule)
		e.WantError(errorOf(c.Get(ctx, path)), coord.ErrInvalidPath, rule)
		e.WantError(c.DeleteAll(ctx, path), coord.ErrInvalidPath, rule)
		for _, err := range c.Watch(ctx, path, coord.Self) {
			e.WantError(err, coord.ErrInvalidPath, rule)
		}
	}
	for rule, ops := range map[string][]coord.Op{
		"a path is written once":              {coord.CreateOp("/a", nil), coord.SetOp("/a", nil, coord.AnyVersion)},
		"no path is the ancestor of another":  {coord.CreateOp("/a", nil), coord.CreateOp("/a/b", nil)},
		"a parent gets one sequential create": {coord.CreateOp("/a/x", nil, coord.Sequential), coord.CreateOp("/a/y", nil, coord.Sequential)},
	} {
		e.WantError(errorOf(c.Commit(ctx, ops...)), coord.ErrInvalidTransaction, rule)
	}
	for _, ops := range [][]coord.Op{creates(driver.MaxPaths+1, 0), creates(1, driver.MaxBytes+1), creates(2, driver.MaxBytes/2)} {
		e.WantError(errorOf(c.Commit(ctx, ops...)), coord.ErrTooLarge, "a transaction past the limits is refused on every backend")
	}
	kit.Equal(e, c.Link.Calls(faults.Read, faults.Commit, faults.Watch), 0, "bad input never reaches the backend")
}

func readsAreCurrent(e *kit.Env) {
	writer, reader, ctx := e.Client(), e.Client(), e.Context()
	for i := range 20 {
		data := strconv.Itoa(i)
		kit.Must(writer.Put(ctx, "/a", []byte(data)))
		kit.Equal(e, string(kit.Must(reader.Get(ctx, "/a")).Data), data, "a read reflects every write completed before the call")
		kit.Equal(e, string(kit.Must(writer.Relaxed().Get(ctx, "/a")).Data), data, "a relaxed read reflects its own session's writes")
	}
	reader.Net.Cut()
	e.Require(errorOf(reader.Get(e.Timeout(kit.Moment), "/a")) != nil, "a client that is cut off fails a read rather than answer from memory")
}
