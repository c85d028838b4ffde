package contract

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// rounds is how often a race is run.
const rounds = 30

// contend sends a commit that may lose a race with one of the given errors.
func (s session) contend(op driver.Op, losses ...error) (_ driver.Result, won bool) {
	for {
		results, err := s.try(s.e.Context(), op)
		if err == nil {
			return results[0], true
		}
		for _, loss := range losses {
			if errors.Is(err, loss) {
				return driver.Result{}, false
			}
		}
		s.e.Require(errors.Is(err, driver.ErrUnavailable) && s.e.Context().Err() == nil,
			"the loser of a race fails as if it had come second: %s: got error %v, want one of %q", describe([]driver.Op{op}), err, losses)
	}
}

func oneCreateWins(e *kit.Env) {
	sessions := []session{open(e), open(e)}
	for round := range rounds {
		path := fmt.Sprintf("/%d/dir/node", round)
		if round%2 == 0 {
			sessions[0].do(create(path+"/child", "")) // so that they race over a directory
		}
		var winners atomic.Int32
		e.Parallel(4, func(i int) {
			if _, won := sessions[i%2].contend(create(path, strconv.Itoa(i)), driver.ErrExists); won {
				winners.Add(1)
				kit.Equal(e, string(sessions[i%2].get(path).Data), strconv.Itoa(i), "a create that loses writes nothing")
			}
		})
		kit.Equal(e, winners.Load(), 1, "of several creates of one path exactly one succeeds")
	}
}

func compareAndSetLosesNothing(e *kit.Env) {
	sessions := []session{open(e), open(e)}
	sessions[0].do(create("/counter", "0"))
	const workers, each = 4, 10
	e.Parallel(workers, func(i int) {
		s := sessions[i%2]
		for done := 0; done < each; {
			n := s.get("/counter")
			next := strconv.Itoa(kit.Must(strconv.Atoi(string(n.Data))) + 1)
			if _, won := s.contend(set("/counter", next, n.Version), driver.ErrConflict); won {
				done++
			}
		}
	})
	kit.Equal(e, string(sessions[0].get("/counter").Data), strconv.Itoa(workers*each), "of two sets at one version only one succeeds")
}

// descendant returns a different kind of create beneath parent in each round.
func descendant(parent string, round int) driver.Op {
	return []driver.Op{create(parent+"/child", ""), entry(parent + "/e-"), create(parent+"/dir/leaf", ""), entry(parent + "/lock/e-")}[round%4]
}

func deleteAgainstChildCreate(e *kit.Env) {
	a, b := open(e), open(e)
	for round := range rounds {
		parent := fmt.Sprintf("/%d", round)
		a.do(create(parent, "parent"))
		var child driver.Result
		var deleted bool
		var seen view
		e.Parallel(2, func(i int) {
			if i == 0 {
				_, deleted = a.contend(remove(parent, anyVersion), driver.ErrNotEmpty)
				return
			}
			child, _ = b.contend(descendant(parent, round))
			seen = b.read(parent, driver.Self).written()
		})
		e.Require(a.has(child.Path), "a delete never takes a child with it: %q is gone", child.Path)
		e.Require(a.has(parent) != deleted, "a delete succeeds exactly when it removes its node")
		e.Require(!deleted || len(seen) == 0, "a node with a descendant cannot be deleted: %q was, after %q was created", parent, child.Path)
	}
}

func ephemeralAgainstChildCreate(e *kit.Env) {
	a, b := open(e), open(e)
	for round := range rounds {
		parent := fmt.Sprintf("/%d", round)
		var leaf, child bool
		e.Parallel(2, func(i int) {
			if i == 0 {
				_, leaf = a.contend(ephemeral(parent, ""), driver.ErrNotEmpty)
			} else {
				_, child = b.contend(descendant(parent, round), driver.ErrEphemeralParent)
			}
		})
		e.Require(leaf != child, "of an ephemeral node and its descendant exactly one is created: got %v and %v", leaf, child)
	}
}

func compareAndSetAgainstRecreate(e *kit.Env) {
	a, b := open(e), open(e)
	for round := range rounds {
		path := fmt.Sprintf("/%d", round)
		version := a.do(create(path, "first")).Revision
		e.Parallel(2, func(i int) {
			if i == 0 {
				a.contend([]driver.Op{set(path, "stale", version), remove(path, version)}[round%2], driver.ErrConflict, driver.ErrNotFound)
				return
			}
			b.contend(remove(path, anyVersion), driver.ErrNotFound)
			b.contend(create(path, "second"))
		})
		kit.Equal(e, a.read(path, driver.Self).String(), path+"=second", "a write at an old version never hits a re-created node")
	}
}

// entriesSeeTheirElders checks the property on which a lock's safety rests.
func entriesSeeTheirElders(e *kit.Env) {
	sessions := []session{open(e), open(e)}
	for round := range rounds / 3 {
		made := make([]driver.Result, 6)
		e.Parallel(len(made), func(i int) { made[i], _ = sessions[i%2].contend(entry(fmt.Sprintf("/%d/e%d-", round, i))) })
		for i, later := range made {
			siblings := sessions[0].siblings(later)
			for j, elder := range made {
				e.Require(i == j || elder.Seq != later.Seq, "live siblings differ in Seq: two have %d", later.Seq)
				e.Require((elder.Seq < later.Seq) == (elder.Revision < later.Revision), "Seq follows the order of commits: got %+v and %+v", elder, later)
				_, listed := siblings[elder.Path]
				e.Require(listed || elder.Seq > later.Seq, "Siblings is as of the commit or later: that of %q lacks %q", later.Path, elder.Path)
			}
		}
	}
}

// leapfrog keeps one or two children under /line, by turns first and last in
// the order of names, and ends with only /line/end. It starts from /line/a0.
func leapfrog(s session) {
	last := "/line/a0"
	for i := 1; i <= rounds; i++ {
		next := fmt.Sprintf("/line/%c%d", "az"[i%2], i)
		if i == rounds {
			next = "/line/end"
		}
		s.do(ephemeral(next, ""))
		s.do(remove(last, anyVersion))
		last = next
	}
}

func listingsAreSnapshots(e *kit.Env) {
	writer, reader := open(e), open(e)
	writer.do(ephemeral("/line/a0", ""))
	done := e.Go(func() { leapfrog(writer) })
	for i := range 4 * rounds {
		listing := reader.read("/line", []driver.Scope{driver.Names, driver.Children}[i%2])
		e.Require(len(listing) == 1 || len(listing) == 2, "which children exist is one snapshot: the server never had {%s}", listing.paths())
	}
	kit.Await(e, done, "commits go on beside reads")
}
