package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

var errDynamic = fmt.Errorf("%w: a dynamic instance belongs to the process that registered it", coord.ErrExists)

// Register adds an instance. The context bounds the registering alone.
//
// A [Dynamic] instance is a [group.Node]: it stays through a reconnection, and
// comes back after the loss of the session. If its ID is in use, Register waits
// and fails as [group.Keep] does. Any other kind replaces an earlier static or
// permanent instance with its ID, but never a dynamic one.
func (r *Registry[P]) Register(ctx context.Context, instance Instance[P]) (*Registration[P], error) {
	if instance.ID == "" {
		instance.ID = uuid.NewString()
	}
	if instance.Registered.IsZero() {
		instance.Registered = time.UnixMilli(time.Now().UnixMilli())
	}
	reg := &Registration[P]{registry: r, path: r.pathOf(instance.Name, instance.ID), turn: make(chan struct{}, 1)}
	reg.instance.Store(&instance)
	data, err := r.encode(instance)
	switch {
	case err != nil:
	case instance.Kind == Dynamic:
		reg.node, err = group.Keep(ctx, r.client, reg.path, data, r.keep...)
	default:
		err = r.put(ctx, instance, data)
	}
	if err != nil {
		return nil, fault.Name("register", reg.path, err)
	}
	return reg, nil
}

// Unregister removes a static or permanent instance, whoever registered it. It
// fails with [coord.ErrNotFound] if there is none, and with [coord.ErrExists] if
// the instance is dynamic, as that would only come back.
func (r *Registry[P]) Unregister(ctx context.Context, name, id string) error {
	return fault.Name("unregister", r.pathOf(name, id), r.alter(ctx, name, id, func(node coord.Node) error {
		return r.client.Delete(ctx, node.Path, node.Version)
	}))
}

func (r *Registry[P]) encode(instance Instance[P]) ([]byte, error) {
	if err := instance.check(); err != nil {
		return nil, err
	}
	return instance.encode(r.codec)
}

// put creates or replaces a persistent instance.
func (r *Registry[P]) put(ctx context.Context, instance Instance[P], data []byte) error {
	for {
		_, err := r.client.Create(ctx, r.pathOf(instance.Name, instance.ID), data)
		if !errors.Is(err, coord.ErrExists) {
			return err
		}
		if err = r.replace(ctx, instance, data); !errors.Is(err, coord.ErrNotFound) {
			return err
		}
	}
}

func (r *Registry[P]) replace(ctx context.Context, instance Instance[P], data []byte) error {
	return r.alter(ctx, instance.Name, instance.ID, func(node coord.Node) error {
		_, err := r.client.Set(ctx, node.Path, data, node.Version)
		return err
	})
}

// alter makes a conditional write to a node that it has seen to be a persistent
// instance, so that it never touches a session's node or foreign data.
func (r *Registry[P]) alter(ctx context.Context, name, id string, write func(coord.Node) error) error {
	for {
		node, err := r.get(ctx, name, id)
		if err != nil {
			return err
		}
		if node.Ephemeral {
			return errDynamic
		}
		// The payload may be of an earlier type, which is no reason to keep it.
		if _, err := decodeStored[struct{}](node.Data, codec.JSON()); err != nil {
			return err
		}
		if err := write(node); !errors.Is(err, coord.ErrConflict) {
			return err
		}
	}
}
