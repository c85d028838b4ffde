package curator

import (
	"slices"

	"github.com/quorate-go/quorate/recipes/barrier"
)

func barrierCases() []testCase {
	return slices.Concat(
		bothWays("gate", gates),
		bothWays("double barrier, one of each", func(s *scene, a, b language) { meets(s, a, b) }),
		bothWays("double barrier, two and one", func(s *scene, a, b language) { meets(s, a, b, a) }),
	)
}

type gate struct{ shut, open, wait func() error }

func (s *scene) gate(in language) gate {
	if in == inJava {
		p := s.peer()
		call := func(method string) func() error { return func() error { return p.call(method) } }
		return gate{call("shutGate"), call("openGate"), call("waitAtGate")}
	}
	g := barrier.NewGate(s.client(), path)
	return gate{
		shut: func() error { return g.Shut(s.ctx) },
		open: func() error { return g.Open(s.ctx) },
		wait: func() error { return g.Wait(s.ctx) },
	}
}

func gates(s *scene, first, second language) {
	keeper, waiter := s.gate(first), s.gate(second)
	for _, opener := range []gate{keeper, s.gate(second)} {
		s.ok(waiter.wait())
		s.ok(keeper.shut())
		waiting := start(waiter.wait)
		s.blocked("the waiter", waiting)
		s.ok(opener.open())
		s.finish(waiting)
	}
}

type member struct{ enter, leave func() error }

func (s *scene) member(in language, size int) member {
	if in == inJava {
		p := s.peer()
		return member{func() error { return p.call("enter", size) }, func() error { return p.call("leave") }}
	}
	d := barrier.NewDouble(s.client(), path, size)
	var m *barrier.Member
	return member{
		enter: func() (err error) { m, err = d.Enter(s.ctx); return err },
		leave: func() error { return m.Leave(s.ctx) },
	}
}

// meets runs a round for each member to be the last to enter and to leave.
func meets(s *scene, languages ...language) {
	var members []member
	for _, in := range languages {
		members = append(members, s.member(in, len(languages)))
	}
	for last := range members {
		others := slices.Delete(slices.Clone(members), last, last+1)
		var entering, leaving []pending
		for _, m := range others {
			entering = append(entering, start(m.enter))
		}
		s.awaitChildren(len(others))
		s.blocked("enter", entering...)
		s.ok(members[last].enter())
		s.finish(entering...)

		for _, m := range others {
			leaving = append(leaving, start(m.leave))
		}
		s.blocked("leave", leaving...)
		s.ok(members[last].leave())
		s.finish(leaving...)
	}
}
