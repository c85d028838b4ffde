package service

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/quorate-go/quorate/internal/ctxs"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// admission bounds calls and streams, and gives their errors a code.
type admission struct {
	serving        context.Context
	calls, streams *semaphore.Weighted
}

func newAdmission(serving context.Context) *admission {
	return &admission{serving: serving, calls: semaphore.NewWeighted(maxCalls), streams: semaphore.NewWeighted(MaxStreams)}
}

func (a *admission) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		// A flood of other calls must not cost holders their locks.
		if p := request.Spec().Procedure; p != pb.CoordServiceKeepAliveProcedure && p != pb.CoordServiceReleaseProcedure {
			if !a.calls.TryAcquire(1) {
				return nil, coded(fmt.Errorf("%w: %d calls are under way", errOverloaded, maxCalls))
			}
			defer a.calls.Release(1)
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		response, err := next(ctx, request)
		return response, coded(err)
	}
}

func (a *admission) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		if a.serving.Err() != nil {
			return coded(errShuttingDown)
		}
		if !a.streams.TryAcquire(1) {
			return coded(fmt.Errorf("%w: %d streams are open", errOverloaded, MaxStreams))
		}
		defer a.streams.Release(1)
		ctx, cancel := ctxs.Either(ctx, a.serving)
		defer cancel()
		return coded(next(ctx, conn))
	}
}

func (*admission) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
