package contract

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

func createSetDelete(e *kit.Env) {
	s := open(e)
	kit.Equal(e, s.read("/a", driver.Self).paths(), "", "a read of a missing node returns nothing")

	made := s.do(create("/a", "one"))
	kit.Equal(e, made.Path, "/a", "a create's result says where it wrote")
	e.Require(made.Revision > 0, "revisions are positive: got %d", made.Revision)
	n := s.get("/a")
	kit.Equal(e, string(n.Data), "one", "a read returns the data written")
	kit.Equal(e, n.Version, made.Revision, "a node's Version is the revision of the commit that wrote it")
	kit.Equal(e, n.Created, made.Revision, "a node's Created is the revision of the commit that created it")
	e.Require(!n.Ephemeral, "a node is persistent unless asked otherwise")

	last := made.Revision
	for _, data := range []string{"two", "two", "", ""} {
		wrote := s.do(set("/a", data, last))
		kit.Equal(e, wrote.Path, "/a", "a set's result says where it wrote")
		e.Require(wrote.Revision > last, "every set makes a new version, even with the same data: %d came after %d", wrote.Revision, last)
		n, last = s.get("/a"), wrote.Revision
		kit.Equal(e, string(n.Data), data, "a set replaces the data")
		kit.Equal(e, n.Version, last, "a node's Version is the revision of the commit that last wrote it")
		kit.Equal(e, n.Created, made.Revision, "Created never changes")
	}
	other := s.do(create("/b", ""))
	e.Require(other.Revision > last, "revisions rise across the store: %d came after %d", other.Revision, last)
	e.Require(s.has("/b"), "a node created with no data is not a directory")

	checked := s.do(check("/a", last))
	kit.Equal(e, s.get("/a").Version, last, "a check writes nothing")
	deleted := s.do(remove("/a", last))
	e.Require(!s.has("/a"), "a deleted node is gone")
	e.Require(reflect.ValueOf(checked).IsZero() && reflect.ValueOf(deleted).IsZero(),
		"Check and Delete leave their results zero: got %+v and %+v", checked, deleted)
}

func conditions(e *kit.Env) {
	s := open(e)
	stale := s.do(create("/a", "old")).Revision
	current := s.do(set("/a", "new", anyVersion)).Revision

	s.refuse("a node is created once", 0, driver.ErrExists, create("/a", "x"))
	s.refuse("an ephemeral create takes over no node", 0, driver.ErrExists, ephemeral("/a", "x"))
	for _, version := range []int64{stale, current + 1, current + 1<<32} {
		for _, op := range []driver.Op{set("/a", "x", version), remove("/a", version), check("/a", version)} {
			s.refuse("another version conflicts", 0, driver.ErrConflict, op)
		}
	}
	for _, path := range []string{"/missing", "/missing/too", "/a/missing"} {
		for _, version := range []int64{anyVersion, current} {
			for _, op := range []driver.Op{set(path, "x", version), remove(path, version), check(path, version)} {
				s.refuse("only a create works on a missing node", 0, driver.ErrNotFound, op)
				s.refuse("only a create works on a missing node", 0, driver.ErrNotFound, unique(op))
			}
		}
	}
	kit.Equal(e, s.read("/", driver.Subtree).String(), "/a=new", "a failed commit changes nothing")
	kit.Equal(e, s.get("/a").Version, current, "a failed commit leaves the version")
}

func recreatedNodeHasANewVersion(e *kit.Env) {
	s, other := open(e), open(e)
	for path, newOp := range map[string]func(path, data string) driver.Op{"/persistent": create, "/ephemeral": ephemeral} {
		s.do(newOp(path, "same"))
		first := s.get(path)
		other.do(remove(path, anyVersion))
		other.do(newOp(path, "same"))
		for _, op := range []driver.Op{set(path, "x", first.Version), remove(path, first.Version), check(path, first.Version)} {
			s.refuse("a re-created node does not match its old version", 0, driver.ErrConflict, op)
		}
		second := s.get(path)
		e.Require(second.Version != first.Version, "a re-created node has a new version: got %d again", first.Version)
		e.Require(second.Created > first.Created, "a re-created node has a later Created: %d came after %d", second.Created, first.Created)
	}
}

func directories(e *kit.Env) {
	s := open(e)
	leaf := s.do(create("/p/q/leaf", "x"))
	s.do(ephemeral("/e/f/leaf", "x"))
	for _, dir := range []string{"/", "/p", "/p/q", "/e", "/e/f"} {
		e.Require(s.read(dir, driver.Self)[dir].Dir, "an ancestor that nobody wrote reads as a directory: %q does not", dir)
		for _, op := range []driver.Op{set(dir, "x", anyVersion), remove(dir, anyVersion), check(dir, anyVersion), set(dir, "x", leaf.Revision)} {
			s.refuse("for writes a directory is absent", 0, driver.ErrNotFound, op)
		}
	}
	kit.Equal(e, s.read("/", driver.Names).paths(), "/e /p", "directories are listed")

	for dir, data := range map[string]string{"/p": "data", "/p/q": "", "/e": "", "/e/f": "data"} {
		made := s.do(create(dir, data))
		n := s.get(dir)
		kit.Equal(e, string(n.Data), data, "a create over a directory keeps its data")
		kit.Equal(e, n.Version, made.Revision, "a node created over a directory has the commit's revision")
		e.Require(n.Created > 0 && n.Created <= made.Revision, "Created is no later than the create: got %d after %d", n.Created, made.Revision)
		s.refuse("a node created over a directory exists", 0, driver.ErrExists, create(dir, "again"))
		s.do(check(dir, made.Revision))
	}
	s.commit(remove("/p/q/leaf", anyVersion), remove("/e/f/leaf", anyVersion))
	kit.Equal(e, s.read("/", driver.Subtree).String(), "/e= /e/f=data /p=data /p/q=", "written nodes outlast their children")
}

func deleteSparesChildren(e *kit.Env) {
	s := open(e)
	for i, op := range []driver.Op{
		create("/0/child", ""), ephemeral("/1/child", ""), create("/2/dir/dir/leaf", ""),
		ephemeral("/3/dir/dir/leaf", ""), sequential(create("/4/item-", "")), entry("/5/lock/entry-"),
	} {
		parent := "/" + strconv.Itoa(i)
		version := s.do(create(parent, "parent")).Revision
		s.do(create(parent+"0", "a sibling whose name starts alike"))
		child := s.do(op).Path
		s.refuse("a node with a descendant cannot be deleted", 0, driver.ErrNotEmpty, remove(parent, anyVersion))
		s.refuse("a node with a descendant cannot be deleted", 0, driver.ErrNotEmpty, remove(parent, version))
		kit.Equal(e, s.get(parent).Version, version, "children do not change their parent's version")
		s.do(remove(child, anyVersion))
		s.do(remove(parent, version)) // directories do not stand in the way
		e.Require(!s.has(parent) && s.has(parent+"0"), "a delete takes its node and no other")
	}
}

func ephemeralNodesAreLeaves(e *kit.Env) {
	s, other := open(e), open(e)
	s.do(ephemeral("/e", ""))
	e.Require(other.get("/e").Ephemeral, "a read marks an ephemeral node")
	for _, op := range []driver.Op{create("/e/c", ""), ephemeral("/e/c", ""), create("/e/c/d", ""), entry("/e/entry-"), entry("/e/c/entry-")} {
		other.refuse("nothing is created beneath an ephemeral node", 0, driver.ErrEphemeralParent, op)
	}
	s.do(create("/dir/sub/leaf", ""))
	s.refuse("an ephemeral node is not created above others", 0, driver.ErrNotEmpty, ephemeral("/dir", ""))
	s.refuse("an ephemeral node is not created above others", 0, driver.ErrNotEmpty, ephemeral("/dir/sub", ""))
	s.do(remove("/dir/sub/leaf", anyVersion))
	s.do(ephemeral("/dir", "")) // for writes, leftover directories are absent
	e.Require(s.get("/dir").Ephemeral, "an ephemeral node created over a directory is ephemeral")
}

func setKeepsTheOwner(e *kit.Env) {
	owner, other, reader := open(e), open(e), open(e)
	owner.commit(ephemeral("/own", ""), ephemeral("/foreign", ""), ephemeral("/replaced", ""), create("/lasting", ""))
	owner.commit(set("/own", "x", anyVersion), set("/lasting", "x", anyVersion), remove("/replaced", anyVersion))
	other.commit(set("/foreign", "x", other.get("/foreign").Version), create("/replaced", "x"))
	e.Require(reader.get("/own").Ephemeral && reader.get("/foreign").Ephemeral, "a set leaves a node ephemeral")

	e.NoError(other.raw.Close(e.Context()), "a session closes")
	e.Require(reader.has("/foreign"), "a set does not bind a node to the session that wrote it")
	e.NoError(owner.raw.Close(e.Context()), "a session closes")
	kit.Equal(e, reader.read("/", driver.Subtree).String(), "/lasting=x /replaced=x", "a session takes its ephemeral nodes with it, and no others")
}

func sequentialNodes(e *kit.Env) {
	s := open(e)
	var live []driver.Result
	for i := range 12 {
		op := sequential(create(fmt.Sprintf("/line/%c-", 'z'-i), "data")) // names that sort backwards
		op.Ephemeral, op.Unique, op.List = i%3 > 0, i%3 > 1, i%2 == 0
		made := s.do(op)
		digits, ok := strings.CutPrefix(made.Path, op.Path)
		e.Require(ok && strings.Trim(digits, "0123456789") == "", "a driver only appends digits to a sequential name: %q became %q", op.Path, made.Path)
		for _, elder := range live {
			e.Require(made.Seq > elder.Seq, "Seq is above that of every live sibling: %d came after %d", made.Seq, elder.Seq)
		}
		live = append(live, made)

		n := s.get(made.Path)
		e.Require(made.Seq >= 0 && n.Seq == made.Seq && n.Created == made.Revision && n.Version == made.Revision && n.Ephemeral == op.Ephemeral,
			"a sequential node reads as its create reported: got %+v after %+v", n, made)
		s.do(set(made.Path, "changed", made.Revision))
		listings := []view{s.read("/line", driver.Names), s.read("/line", driver.Children), s.read("/line", driver.Subtree).written()}
		if op.List {
			listings = append(listings, s.siblings(made))
		}
		for _, listing := range listings {
			wantLine(e, listing, live)
		}
		if i%4 == 3 {
			s.do(remove(live[0].Path, anyVersion))
			live = live[1:]
		}
	}
}

// siblings returns the listing that came with a create on a healthy server.
func (s session) siblings(made driver.Result) view {
	s.e.Require(made.Siblings != nil, "List fills in Siblings when nothing fails")
	return s.view(driver.Query{Path: s.abs(driver.Parent(made.Path)), Scope: driver.Names}, made.Siblings)
}

func wantLine(e *kit.Env, listing view, live []driver.Result) {
	e.Require(len(listing) == len(live), "a listing has the %d live children: got %s", len(live), listing.paths())
	for _, made := range live {
		n, ok := listing[made.Path]
		e.Require(ok && n.Seq == made.Seq, "every listing gives a node the Seq that it was created with: got %+v, want %d", n, made.Seq)
	}
}

func scopes(e *kit.Env) {
	s := open(e)
	// The siblings of /a sort on either side of "/a/" as flat keys.
	for _, path := range []string{"/a", "/a/b", "/a/b/c", "/a/dir/d", "/a-", "/a.b/x", "/a0", "/ab/x"} {
		s.do(create(path, path[len(path)-1:]))
	}
	kit.Equal(e, s.read("/a", driver.Self).String(), "/a=a", "Self selects the node")
	kit.Equal(e, s.read("/a", driver.Names).paths(), "/a/b /a/dir", "Names selects the children")
	children := s.read("/a", driver.Children)
	kit.Equal(e, children.String(), "/a/b=b", "Children selects the children with their data")
	e.Require(children["/a/dir"].Dir, "Children includes directories")
	kit.Equal(e, s.read("/a", driver.Subtree).String(), "/a=a /a/b=b /a/b/c=c /a/dir/d=d", "Subtree selects the node and its descendants")
	kit.Equal(e, s.read("/", driver.Names).paths(), "/a /a- /a.b /a0 /ab", "Names selects each child once")
	for _, scope := range []driver.Scope{driver.Self, driver.Names, driver.Children, driver.Subtree} {
		kit.Equal(e, s.read("/a/di", scope).paths(), "", "a missing node has nothing to select")
	}
	kit.Equal(e, s.read("/a0", driver.Children).paths(), "", "a leaf has no children")
}

func readsAreCurrent(e *kit.Env) {
	writer, reader := open(e), open(e)
	writer.do(create("/d/a", ""))
	for i := range 30 {
		data := strconv.Itoa(i)
		writer.do(set("/d/a", data, anyVersion))
		q := []driver.Query{{Path: "/d/a"}, {Path: "/d", Scope: driver.Children}, {Path: "/d", Scope: driver.Subtree}}[i%3]
		kit.Equal(e, reader.query(q).String(), "/d/a="+data, "a read reflects every write completed before the call")
		q.Relaxed = true
		kit.Equal(e, reader.query(q).String(), "/d/a="+data, "a relaxed read reflects all that its session has seen")
		kit.Equal(e, writer.query(q).String(), "/d/a="+data, "a relaxed read reflects all that its session has written")
	}
}

func slicesAreNotShared(e *kit.Env) {
	s := open(e)
	build := func() []driver.Op { return []driver.Op{create(s.abs("/a"), "data"), entry(s.abs("/line/e-"))} }
	ops := build()
	kit.Must(s.raw.Commit(e.Context(), ops))
	e.Require(reflect.DeepEqual(ops, build()), "a driver does not change the operations that it is given: got %+v", ops)
	clear(ops[0].Data)
	kit.Equal(e, string(s.get("/a").Data), "data", "a driver does not keep the data that it is given")
	clear(s.get("/a").Data)
	kit.Equal(e, string(s.get("/a").Data), "data", "what a read returns is the caller's own")
}
