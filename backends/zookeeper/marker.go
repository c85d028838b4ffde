package zookeeper

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// markerOf returns the path of the marker which says that path may be about to
// be reaped.
//
// In each sweep the server lists the empty containers, and then slowly removes
// whatever is at those paths, unless it has children or is ephemeral. So the
// multi that removes a container leaves a marker, and a node that is created
// while the marker stands is pinned. The marker is an emptied container too.
// Only a later sweep can list it, so it outlasts the risk, and then goes.
func markerOf(path, namespace string) (marker string, ok bool) {
	epoch, ok := epochOf(path, namespace)
	if !ok || private(path) {
		return "", false
	}
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%s/%x", epoch, sum[:16]), true
}

// surveyMarkers reads what it takes to mark paths.
func (s *session) surveyMarkers(ctx context.Context, l *link, v *survey, paths []string) error {
	var markers, homes []string
	for _, path := range paths {
		if marker, ok := markerOf(path, s.cfg.Namespace); ok {
			markers = append(markers, marker)
			homes = append(homes, driver.Parent(marker), privateOf(s.cfg.Namespace))
		}
	}
	// An epoch that is read again would no longer vouch for what came after it.
	homes = slices.DeleteFunc(distinct(homes), func(path string) bool {
		_, seen := v.znodes[path]
		return seen
	})
	if err := l.fetch(ctx, homes, stat, func(path string, z znode) { v.znodes[path] = z }); err != nil {
		return err
	}
	return l.list(ctx, markers, func(marker string, names []string) { v.markers[marker] = names })
}

// marking returns the steps that mark path. They must follow its removal in one
// multi: a marker that is there any earlier may be listed together with it.
func (p *plan) marking(path string) (steps []request) {
	container, ok := markerOf(path, p.session.cfg.Namespace)
	if !ok {
		return nil
	}
	if renewals, exists := p.survey.markers[container]; exists {
		// It may be listed already, so it gets a child that cannot be. That
		// replaces the last, or a busy path could outrun the server.
		for _, name := range renewals {
			steps = append(steps, remove(container+"/"+name, anyVersion))
		}
		container += "/" + rand.Text()
	}
	// The server lists only containers that have had a child.
	return slices.Concat(steps, []request{createContainer(container, p.session.acl)}, p.touch(container+"/x"))
}

// touch returns steps that leave nothing behind, and fail if path exists.
func (p *plan) touch(path string) []request {
	return []request{create(path, nil, 0, p.session.acl), remove(path, anyVersion)}
}

// pinIfMarked keeps a new persistent znode from being reaped in another's place.
func (p *plan) pinIfMarked(path string) {
	marker, ok := markerOf(path, p.session.cfg.Namespace)
	switch {
	case !ok:
	case p.survey.znodes[marker].exists:
		// Version 1 says that the node is no container, and so may go unmarked.
		p.support(create(privateOf(path), nil, 0, p.session.acl), setData(privateOf(path), nil, 0))
	default:
		p.support(p.touch(marker)...)
	}
}
