package zookeeper

import (
	"context"
	"errors"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// maxLeftovers bounds the steps that a commit's multi spends on leftovers.
const maxLeftovers = 256

// addLeftovers removes what lies beneath root. It is given parents first.
func (p *plan) addLeftovers(root string, leftovers []request) {
	for _, r := range slices.Backward(leftovers) {
		steps := []request{r}
		if owner := driver.Parent(r.path); r.path == privateOf(owner) {
			// The survey saw a directory, but a node created over it since needs its pin.
			steps = []request{check(owner, 0), r}
		}
		if root != p.session.cfg.Namespace { // which takes its markers with it
			p.addMarkerHome(r.path)
			steps = append(steps, p.marking(r.path)...)
		}
		p.leftovers = append(p.leftovers, multi(steps...))
	}
}

// addMarkerHome makes the missing ancestors of the marker of path.
func (p *plan) addMarkerHome(path string) {
	if marker, ok := markerOf(path, p.session.cfg.Namespace); ok {
		for _, home := range []string{privateOf(p.session.cfg.Namespace), driver.Parent(marker)} {
			if !p.survey.znodes[home].exists && !slices.Contains(p.homes, home) {
				p.homes = append(p.homes, home)
			}
		}
	}
}

// absorbLeftovers moves the last of them into the multi, as far as there is room.
func (p *plan) absorbLeftovers() {
	excess, room := len(p.leftovers), maxLeftovers
	for excess > 0 && len(p.leftovers[excess-1].steps) <= room {
		excess--
		room -= len(p.leftovers[excess].steps)
	}
	for _, removal := range p.leftovers[excess:] {
		for _, r := range removal.steps {
			p.prepare(r)
		}
	}
	p.leftovers = p.leftovers[:excess]
}

// sendAhead makes the markers' homes, and removes the leftovers for which the
// multi has no room. Directories may go at any time, so that need not be atomic,
// and the multi fails if any stay.
func (p *plan) sendAhead(ctx context.Context, l *link) error {
	var ahead []request
	for _, home := range p.homes {
		ahead = append(ahead, multi(create(home, nil, 0, p.session.acl)))
	}
	for chunk := range slices.Chunk(append(ahead, p.leftovers...), window) {
		calls := make([]*call, len(chunk))
		for i, r := range chunk {
			calls[i] = l.send(r)
		}
		for _, c := range calls {
			err := c.verdict(ctx)
			if refused, _ := errors.AsType[code](err); err != nil && !refused.isCondition() {
				return err
			}
		}
	}
	return nil
}

// prune removes a directory with nothing but directories beneath it, as the server
// reaps only containers. A directory may go at any time, or stay, so this has no outcome.
func (s *session) prune(ctx context.Context, l *link, root string) {
	c, err := l.explore(ctx, root)
	if err != nil || c.occupied {
		return
	}
	// The driver's own znodes belong to a nested namespace, or to a new node.
	dirs := slices.DeleteFunc(c.leftovers, func(r request) bool { return private(r.path) })
	dirs = slices.Insert(dirs, 0, remove(root, 0))
	p := &plan{session: s, survey: newSurvey(true)}
	if s.surveyMarkers(ctx, l, p.survey, pathsOf(dirs)) == nil {
		p.addLeftovers(root, dirs)
		_ = p.sendAhead(ctx, l)
	}
}

func pathsOf(requests []request) []string {
	paths := make([]string, len(requests))
	for i, r := range requests {
		paths[i] = r.path
	}
	return paths
}
