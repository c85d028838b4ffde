package main

import (
	"context"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/election"
)

const (
	specPath   = "/controller/spec"
	statusPath = "/controller/status"
	leaderPath = "/controller/leader"
)

// A Spec is what the operator wants.
type Spec struct {
	Replicas int `json:"replicas"`
}

func (s Spec) check() error {
	if s.Replicas < 1 || s.Replicas > 10 {
		return fmt.Errorf("%d replicas, where there must be from 1 to 10", s.Replicas)
	}
	return nil
}

// A Status is what the leader has made of the spec.
type Status struct {
	Leader   string `json:"leader"`
	Replicas int    `json:"replicas"`
	Refused  bool   `json:"refused"`
}

func (s Status) String() string {
	if s.Refused {
		return fmt.Sprintf("%s refuses that, and keeps %d replicas", s.Leader, s.Replicas)
	}
	return fmt.Sprintf("%s leads, and runs %d replicas", s.Leader, s.Replicas)
}

// control is one copy of the controller. It runs until ctx ends.
func control(ctx context.Context, url, name string) error {
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()

	// A standby follows the spec too, so that it has a good one when its turn comes.
	spec, err := config.Open(ctx, c, specPath, config.WithValidator(Spec.check))
	if err != nil {
		return err
	}
	defer spec.Close()

	status, err := config.Open(ctx, c, statusPath, config.WithDefault(Status{}))
	if err != nil {
		return err
	}
	defer status.Close()

	return election.New(c, leaderPath, election.WithID(name)).Run(ctx, func(ctx context.Context) error {
		for state, err := range spec.Watch(ctx) { // until leadership is lost
			if err != nil {
				return err
			}
			// A real controller would scale something here.
			now := Status{Leader: name, Replicas: state.Value.Replicas, Refused: state.Err != nil}
			// The guard keeps a deposed leader from undoing the next one's work.
			if err := status.Set(ctx, now, election.TermOf(ctx).Guard()); err != nil {
				return err
			}
		}
		return nil
	})
}
