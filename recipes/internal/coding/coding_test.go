package coding_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/queue"
)

func errorOf[T any](_ T, err error) error { return err }

func TestEveryRecipeRefusesHalfACodec(t *testing.T) {
	for _, half := range []codec.Codec{{Marshal: json.Marshal}, {Unmarshal: json.Unmarshal}} {
		c, ctx := coordtest.New(t).Client(), t.Context()
		q := queue.New[int](c, "/queue", queue.WithCodec(half))
		g := group.New[int](c, "/group", group.WithCodec(half))
		services := discovery.New[int](c, "/services", discovery.WithCodec(half))
		for call, err := range map[string]error{
			"config.Open": errorOf(config.Open[int](ctx, c, "/config", config.WithCodec(half), config.WithDefault(1))),
			"Value.Set":   counter.NewValue[int](c, "/value", counter.WithCodec(half)).Set(ctx, 1),
			"Put":         q.Put(ctx, 1),
			"Consume":     errorOf(q.Consume(ctx)),
			"Join":        errorOf(g.Join(ctx, "a", 1)),
			"Members":     errorOf(g.Members(ctx)),
			"Register":    errorOf(services.Register(ctx, discovery.Instance[int]{Name: "s"})),
			"Provider":    errorOf(services.Provider(ctx, "s")),
		} {
			if !errors.Is(err, coord.ErrConfig) {
				t.Errorf("%s: got %v, want ErrConfig", call, err)
			}
		}
	}
}
