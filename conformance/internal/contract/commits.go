package contract

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

func commitIsAtomic(e *kit.Env) {
	s := open(e)
	before := s.commit(create("/set", "old"), create("/delete", "old"), create("/check", "old"), create("/bad", "old"), ephemeral("/leaf", "old"))[0].Revision
	s.do(create("/bad/child", "old"))
	original := s.read("/", driver.Subtree).String()
	good := []driver.Op{create("/new/node", "new"), set("/set", "new", before), remove("/delete", before), check("/check", before), entry("/line/e-")}

	for want, bad := range map[error]driver.Op{
		driver.ErrExists:          create("/bad", ""),
		driver.ErrConflict:        check("/bad", before+1),
		driver.ErrNotFound:        remove("/missing", anyVersion),
		driver.ErrNotEmpty:        remove("/bad", anyVersion),
		driver.ErrEphemeralParent: create("/leaf/child", ""),
	} {
		for at := range len(good) + 1 {
			s.refuse("an error names the operation that failed", at, want, slices.Insert(slices.Clone(good), at, bad)...)
		}
		kit.Equal(e, s.read("/", driver.Subtree).String(), original, "a failed commit applies none of its operations")
	}

	results := s.commit(good...)
	for _, i := range []int{0, 1, 4} {
		kit.Equal(e, results[i].Revision, results[0].Revision, "a commit has one revision")
		kit.Equal(e, s.get(results[i].Path).Version, results[0].Revision, "all that a commit writes has its revision")
	}
	e.Require(!s.has("/delete"), "a commit applies all of its operations")
}

func checkAndWriteOnePath(e *kit.Env) {
	s := open(e)
	version := s.do(create("/a", "")).Revision
	version = s.commit(check("/a", version), set("/a", "1", anyVersion))[1].Revision
	version = s.commit(set("/a", "2", version), check("/a", version))[0].Revision
	s.refuse("a check is not lost in a write of its path", 1, driver.ErrConflict, set("/a", "3", version), check("/a", version+1))
	s.refuse("each of two checks counts", 1, driver.ErrConflict, check("/a", version), check("/a", version+1))
	s.commit(remove("/a", version), check("/a", version), check("/a", anyVersion))
	s.refuse("conditions are judged on the state before", 1, driver.ErrNotFound, create("/a", ""), check("/a", anyVersion))

	held := s.do(entry("/line/e-")).Path
	s.commit(unique(remove(held, anyVersion)), unique(check(held, anyVersion)))
	s.refuse("a guard fails once its entry is gone", 0, driver.ErrNotFound, unique(check(held, anyVersion)), create("/guarded", ""))
	kit.Equal(e, s.read("/", driver.Subtree).String(), "", "a failed commit applies none of its operations")
}

// receipts goes through the steps with which coord settles a lost reply.
func receipts(e *kit.Env) {
	s := open(e)
	first := s.commit(create("/a", "1"), receipt("commit:1", 0))[1].Revision
	s.refuse("a Unique create that is repeated finds its node", 0, driver.ErrExists, receipt("fence:1", 0))
	n := s.get(receiptPath)
	e.Require(string(n.Data) == "commit:1" && n.Version == first && n.Ephemeral, "a receipt reads like any other node: got %+v", n)

	second := s.commit(set("/a", "2", anyVersion), receipt("commit:2", first))[1].Revision
	s.refuse("a Unique set honours its version", 0, driver.ErrConflict, receipt("fence:2", first))
	kit.Equal(e, s.get("/a").Version, s.get(receiptPath).Version, "a receipt has its commit's revision")

	fenced := s.do(receipt("fence:3", second)).Revision
	s.refuse("a fenced commit is never applied", 1, driver.ErrConflict, set("/a", "3", anyVersion), receipt("commit:3", second))
	kit.Equal(e, string(s.get("/a").Data), "2", "a fenced commit is never applied")
	s.commit(remove("/a", anyVersion), receipt("commit:4", fenced))
}

// withReceipts returns a commit function that adds a receipt, as coord does.
func (s session) withReceipts() func(ops []driver.Op) []driver.Result {
	var version int64
	return func(ops []driver.Op) []driver.Result {
		results := s.commit(append(slices.Clip(ops), receipt("commit:0123456789abcdef", version))...)
		version = results[len(ops)].Revision
		return results[:len(ops)]
	}
}

func times(n int, op func(i int) driver.Op) []driver.Op {
	ops := make([]driver.Op, n)
	for i := range ops {
		ops[i] = op(i)
	}
	return ops
}

func mostOperations(e *kit.Env) {
	s := open(e)
	commit := s.withReceipts()
	const n = driver.MaxPaths
	path := func(i int) string { return fmt.Sprintf("/n%d", i) }
	for _, newOp := range []func(path, data string) driver.Op{create, ephemeral} {
		version := commit(times(n, func(i int) driver.Op { return newOp(path(i), "1") }))[0].Revision
		commit(times(n, func(i int) driver.Op { return check(path(i), version) }))
		version = commit(times(n, func(i int) driver.Op { return set(path(i), "2", version) }))[0].Revision
		kit.Equal(e, strings.Count(s.read("/", driver.Children).String(), "=2"), n, "the largest commit writes every node")
		commit(times(n, func(i int) driver.Op { return remove(path(i), version) }))
		kit.Equal(e, s.read("/", driver.Children).String(), "", "the largest commit deletes every node")
	}

	// Only a create pays for its ancestors, so these may all have their own.
	deep := func(i int) string { return fmt.Sprintf("/d%d/a/b/n", i) }
	versions := make([]int64, n)
	for i := range versions {
		versions[i] = s.do(create(deep(i), "")).Revision
	}
	version := commit(times(n, func(i int) driver.Op { return set(deep(i), "2", versions[i]) }))[0].Revision
	commit(times(n, func(i int) driver.Op { return remove(deep(i), version) }))
}

func mostAncestors(e *kit.Env) {
	s := open(e)
	commit := s.withReceipts()
	for _, made := range commit(times(driver.MaxPaths/2, func(i int) driver.Op { return entry(fmt.Sprintf("/lock%d/e-", i)) })) {
		wantLine(e, s.siblings(made), []driver.Result{made})
	}
	for _, made := range commit(times(driver.MaxPaths/6, func(i int) driver.Op { return create(fmt.Sprintf("/t%d/a/b/c/d/n", i), "x") })) {
		s.get(made.Path)
	}
	for _, made := range commit(times(driver.MaxPaths-1, func(i int) driver.Op { return ephemeral(fmt.Sprintf("/shared/n%d", i), "x") })) {
		s.get(made.Path)
	}
}

func mostBytes(e *kit.Env) {
	s := open(e)
	commit := s.withReceipts()
	random := rand.NewChaCha8([32]byte{})
	for _, n := range []int{1, driver.MaxPaths} {
		for _, kind := range []driver.Kind{driver.Create, driver.Set} {
			ops := times(n, func(i int) driver.Op {
				op := driver.Op{Kind: kind, Path: fmt.Sprintf("/%d-of-%d", i, n)}
				op.Data = make([]byte, driver.MaxBytes/n-len(s.abs(op.Path)))
				kit.Must(random.Read(op.Data))
				return op
			})
			commit(ops)
			stored := s.read("/", driver.Children)
			for _, op := range ops {
				e.Require(bytes.Equal(stored[op.Path].Data, op.Data), "any bytes up to MaxBytes read back as written: %q differs", op.Path)
			}
		}
	}
}

func longestAndDeepestPaths(e *kit.Env) {
	s := open(e)
	room := driver.MaxPathBytes - len(e.Namespace())
	levels := driver.MaxPathDepth - strings.Count(e.Namespace(), "/")
	for _, path := range []string{
		"/" + strings.Repeat("x", room-1),
		"/" + strings.Repeat("語", (room-1)/3),
		strings.Repeat("/d", levels),
		strings.Repeat("/"+strings.Repeat("%", room/levels-1), levels),
	} {
		for _, op := range []driver.Op{create(path, "data"), ephemeral(path, "data")} {
			made := s.do(op)
			kit.Equal(e, string(s.get(path).Data), "data", "a path at the limits reads back")
			kit.Equal(e, s.read("/", driver.Subtree).written().paths(), path, "a path at the limits is listed")
			s.do(remove(path, made.Revision))
		}
	}

	// JSON spells this character with six bytes.
	ops := times(driver.MaxPaths, func(i int) driver.Op {
		return create(fmt.Sprintf("/%02d%s", i, strings.Repeat("<", room-3)), strings.Repeat("x", driver.MaxBytes/driver.MaxPaths-driver.MaxPathBytes))
	})
	s.withReceipts()(ops)
	kit.Equal(e, len(s.read("/", driver.Children).written()), len(ops), "the largest commit of the longest paths writes every node")
}

func oddNames(e *kit.Env) {
	s := open(e)
	names := []string{
		"a b", "%", "%2F", "%2e%2e", "%zz", "?recurse", "a&b=c", "#", "+", "...", ".hidden", "a..b", "~", "_", "_5F", "-", "*", `\`,
		`"'`, "<>", "{}[]", ";:,@", "$`|!^", "é", "e\u0301", "日本語", "\u00a0", "\u2028", "\uffef", "A", "a", "zookeeper", "0000000001", "n-2147483648",
	}
	want := view{}
	for _, name := range names {
		e.NoError(driver.CheckName(name), "the suite uses only valid names")
		path := "/odd/" + name
		want[path] = driver.Node{Data: []byte(name)}
		s.do(create(path, name))
		kit.Equal(e, s.read(path, driver.Self).String(), path+"="+name, "any valid name reads back")
		child := s.do(entry(path + "/" + name))
		wantLine(e, s.siblings(child), []driver.Result{child})
		w := s.watch(path, driver.Names)
		kit.Equal(e, w.now.paths(), child.Path, "any valid name can be watched")
		w.stop()
		s.do(remove(child.Path, anyVersion))
	}
	kit.Equal(e, s.read("/odd", driver.Children).String(), want.String(), "valid names are distinct, and listed as written")
	kit.Equal(e, s.read("/odd", driver.Names).paths(), want.paths(), "valid names are distinct, and listed as written")
}
