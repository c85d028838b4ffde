// Package groups checks package group.
package groups

import (
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/group"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "SweepMembership", Run: sweepMembership},
	{Name: "SweepComingBack", Run: sweepComingBack},
	{Name: "MembersComeAndGo", Run: membersComeAndGo},
	{Name: "StrangersAreSkipped", Run: strangersAreSkipped},
	{Name: "Calls", Run: calls},
	{Name: "NodeComesBack", Run: nodeComesBack},
	{Name: "NodeDeletedBeforeItsWatch", Run: nodeDeletedBeforeItsWatch},
	{Name: "NodeTakesNothingOver", Run: nodeTakesNothingOver},
	{Name: "NodeWaitsForAUsurper", Run: nodeWaitsForAUsurper},
	{Name: "RestartWaitsForTheOldSession", Run: restartWaitsForTheOldSession},
	{Name: "Close", Run: closing},
}

const (
	groupPath = "/groups/workers"
	path      = groupPath + "/a"
)

func workers(c *kit.Client) *group.Group[string] { return group.New[string](c.Client, groupPath) }

func keep(e *kit.Env, c *kit.Client, data string) *group.Node {
	node, err := group.Keep(e.Context(), c.Client, path, []byte(data))
	e.NoError(err, "a free path can be kept")
	return node
}

// awaitNode waits for a node with the given data that was created after a revision.
func awaitNode(e *kit.Env, c *kit.Client, after int64, data, rule string) *coord.Node {
	for update, err := range c.Watch(e.Timeout(kit.Patience), path, coord.Self) {
		e.NoError(err, rule)
		for _, change := range update.Changes {
			if node := change.New; node != nil && node.Created > after {
				kit.Equal(e, string(node.Data), data, rule)
				return node
			}
		}
	}
	panic("a watch ends with an error")
}

func roll(members []group.Member[string]) string {
	lines := make([]string, len(members))
	for i, member := range members {
		lines[i] = member.ID + "=" + member.Payload
	}
	return strings.Join(lines, " ")
}

func awaitRoll(e *kit.Env, view *group.View[string], want, rule string) {
	for members, err := range view.Watch(e.Timeout(kit.Patience)) {
		e.Require(err == nil, "%s: got %q, want %q: %v", rule, roll(view.Members()), want, err)
		if roll(members) == want {
			return
		}
	}
}
