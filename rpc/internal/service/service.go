// Package service implements the protobuf service on a client and the recipes.
// It trusts its callers: package rpc decides who they are.
package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/quorate-go/quorate/coord"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// The limits that docs/serve.md states.
const (
	MaxRequestBytes = 1 << 20
	maxReplyBytes   = 4 << 20 // what gRPC clients accept by default
	MaxStreams      = 1024
	maxCalls        = 1024
	callTimeout     = 30 * time.Second
)

// A service has the methods that quorate.proto describes.
type service struct {
	client *coord.Client
	leases *leases
}

// New returns a handler that serves c in gRPC, gRPC-Web and Connect.
//
// drain ends all streams and refuses new ones. It returns once every hold has
// been released or has run out. Until then holders can still write and release.
func New(c *coord.Client) (handler http.Handler, drain func()) {
	s := &service{client: c, leases: newLeases()}
	serving, stop := context.WithCancelCause(context.Background())
	_, handler = pb.NewCoordServiceHandler(s,
		connect.WithInterceptors(newAdmission(serving)),
		connect.WithReadMaxBytes(MaxRequestBytes),
		connect.WithSendMaxBytes(maxReplyBytes),
		connect.WithCompression("gzip", nil, nil), // so that the limits mean what they say
		connect.WithCodec(strictJSON("json")),
		connect.WithCodec(strictJSON("json; charset=utf-8")),
	)
	return handler, func() {
		stop(errShuttingDown)
		s.leases.drain()
	}
}

// strictJSON refuses unknown fields, where Connect's own codec drops them: a
// misspelt "version" must not make a write unconditional.
type strictJSON string

func (name strictJSON) Name() string { return string(name) }

func (strictJSON) Marshal(message any) ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message.(proto.Message))
}

func (strictJSON) Unmarshal(data []byte, message any) error {
	if len(data) == 0 {
		return errors.New("the request is empty, and must be a JSON object")
	}
	return protojson.Unmarshal(data, message.(proto.Message))
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errInvalid, fmt.Sprintf(format, args...))
}
