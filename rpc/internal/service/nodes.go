package service

import (
	"context"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/coord"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// A watch's update is cut into messages of about this size, which leaves room
// under maxReplyBytes for one large node more, and for base64.
const (
	watchMessageBytes = 512 << 10
	nodeOverheadBytes = 160
)

func (s *service) Get(ctx context.Context, r *pb.GetRequest) (*pb.GetResponse, error) {
	node, err := s.client.Get(ctx, r.Path)
	return &pb.GetResponse{Node: wireNode(node)}, err
}

func (s *service) List(ctx context.Context, r *pb.ListRequest) (*pb.ListResponse, error) {
	scope, err := scopeOf(r.Scope)
	if err != nil {
		return nil, err
	}
	nodes, err := s.client.List(ctx, r.Path, scope)
	return &pb.ListResponse{Nodes: each(nodes, wireNode)}, err
}

func (s *service) Put(ctx context.Context, r *pb.PutRequest) (*pb.Written, error) {
	result, err := s.client.Put(ctx, r.Path, r.Data)
	return wireResult(result), err
}

func (s *service) Commit(ctx context.Context, r *pb.CommitRequest) (*pb.CommitResponse, error) {
	var ops []coord.Op
	for _, wire := range r.Ops {
		op, err := s.opOf(wire)
		if err != nil {
			return nil, err
		}
		ops = append(ops, op)
	}
	results, err := s.client.Commit(ctx, ops...)
	return &pb.CommitResponse{Results: each(results, wireResult)}, err
}

func (s *service) opOf(op *pb.Op) (coord.Op, error) {
	switch op := op.Kind.(type) {
	case *pb.Op_Create_:
		if op.Create.Sequential {
			return coord.CreateOp(op.Create.Path, op.Create.Data, coord.Sequential), nil
		}
		return coord.CreateOp(op.Create.Path, op.Create.Data), nil
	case *pb.Op_Set_:
		return coord.SetOp(op.Set.Path, op.Set.Data, versionOf(op.Set.Version)), nil
	case *pb.Op_Delete:
		return coord.DeleteOp(op.Delete.Path, versionOf(op.Delete.Version)), nil
	case *pb.Op_Check:
		return coord.CheckOp(op.Check.Path, versionOf(op.Check.Version)), nil
	case *pb.Op_Guard:
		return s.leases.guard(op.Guard)
	}
	return coord.Op{}, invalid("an operation needs one of create, set, delete, check and guard")
}

func (s *service) Watch(ctx context.Context, r *pb.WatchRequest, stream *connect.ServerStream[pb.WatchResponse]) error {
	scope, err := scopeOf(r.Scope)
	if err != nil {
		return err
	}
	return forward(s.client.Watch(ctx, r.Path, scope), func(update coord.Update) error {
		return sendUpdate(stream, update)
	})
}

func sendUpdate(stream *connect.ServerStream[pb.WatchResponse], update coord.Update) error {
	message, size := &pb.WatchResponse{Stale: update.Stale}, 0
	for _, change := range update.Changes {
		if size >= watchMessageBytes {
			message.More = true
			if err := stream.Send(message); err != nil {
				return err
			}
			message, size = &pb.WatchResponse{Stale: update.Stale}, 0
		}
		size += nodeOverheadBytes + len(change.Path())
		if change.New == nil {
			message.Removed = append(message.Removed, change.Path())
		} else {
			message.Nodes = append(message.Nodes, wireNode(*change.New))
			size += len(change.New.Data)
		}
	}
	return stream.Send(message)
}

func scopeOf(scope pb.Scope) (coord.Scope, error) {
	switch scope {
	case pb.Scope_SCOPE_SELF:
		return coord.Self, nil
	case pb.Scope_SCOPE_CHILDREN:
		return coord.Children, nil
	case pb.Scope_SCOPE_NAMES:
		return coord.Names, nil
	case pb.Scope_SCOPE_SUBTREE:
		return coord.Subtree, nil
	}
	return 0, invalid("there is no scope %d", scope)
}

func versionOf(version *int64) coord.Version {
	if version == nil {
		return coord.AnyVersion
	}
	return coord.Version(*version)
}

func wireNode(n coord.Node) *pb.Node {
	return &pb.Node{
		Path: n.Path, Data: n.Data, Version: int64(n.Version),
		Created: n.Created, Seq: n.Seq, Ephemeral: n.Ephemeral, Dir: n.Dir,
	}
}

func wireResult(r coord.Result) *pb.Written {
	return &pb.Written{Path: r.Path, Version: int64(r.Version), Seq: r.Seq}
}

func each[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
