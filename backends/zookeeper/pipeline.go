package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// window bounds the znodes that one caller has asked about and not heard
	// of, and so how long a large load can keep a renewal waiting.
	window = 256
	// batchSize bounds those in one request.
	batchSize = 64
)

// list calls found with the names of the children of each parent that exists.
func (l *link) list(ctx context.Context, parents []string, found func(parent string, names []string)) error {
	return l.pipeline(ctx, parents, getChildren, func(r request, d *decoder) {
		if d != nil {
			found(r.path, d.names())
		}
	})
}

// fetch calls found with what is at each path. ask is getData or stat.
func (l *link) fetch(ctx context.Context, paths []string, ask func(string) request, found func(string, znode)) error {
	return l.pipeline(ctx, paths, ask, func(r request, d *decoder) {
		if d == nil {
			found(r.path, znode{})
		} else {
			found(r.path, decodeZnode(r, d))
		}
	})
}

// pipeline asks about each path in order, a window at a time, and hands over
// each reply: nil if there is no such znode.
func (l *link) pipeline(ctx context.Context, paths []string, ask func(string) request, reply func(request, *decoder)) error {
	var inFlight []batch
	for chunk := range slices.Chunk(paths, batchSize) {
		if len(inFlight) == window/batchSize {
			if err := inFlight[0].collect(ctx, reply); err != nil {
				return err
			}
			inFlight = inFlight[1:]
		}
		inFlight = append(inFlight, l.sendBatch(chunk, ask))
	}
	for _, b := range inFlight {
		if err := b.collect(ctx, reply); err != nil {
			return err
		}
	}
	return nil
}

// A batch is some reads, with one call for all of them or one for each.
type batch struct {
	reads []request
	calls []*call
}

func (l *link) sendBatch(paths []string, ask func(string) request) batch {
	b := batch{reads: make([]request, len(paths))}
	together := len(paths) > 1
	for i, path := range paths {
		b.reads[i] = ask(path)
		together = together && b.reads[i].op != opExists // a multiRead takes none
	}
	if together {
		b.calls = []*call{l.send(request{op: opMultiRead, steps: b.reads})}
		return b
	}
	for _, r := range b.reads {
		b.calls = append(b.calls, l.send(r))
	}
	return b
}

func (b batch) collect(ctx context.Context, reply func(request, *decoder)) error {
	var d decoder
	for i, r := range b.reads {
		var err error
		if i < len(b.calls) {
			d, err = b.calls[i].wait(ctx)
		}
		if err == nil && len(b.calls) < len(b.reads) {
			err = d.readHeader()
		}
		switch {
		case err == nil:
			reply(r, &d)
			err = d.err
		case errors.Is(err, codeNoNode):
			reply(r, nil)
			err = nil
		}
		if err != nil {
			return fmt.Errorf("%q: %w", r.path, err)
		}
	}
	return nil
}
