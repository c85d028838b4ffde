package config_test

import (
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const path = "/config"

// opens returns the outcome of opening a node that holds data.
func opens[T any](t *testing.T, data string, options ...config.Option[T]) (value T, err error) {
	c := coordtest.New(t).Client()
	must(c.Put(t.Context(), path, []byte(data)))
	v, err := config.Open[T](t.Context(), c, path, options...)
	if err != nil {
		return value, err
	}
	defer v.Close()
	return v.Load(), nil
}

func TestBlankData(t *testing.T) {
	// Like YAML, this reads nothing as the zero value.
	lenient := config.WithCodec(codec.Codec{Marshal: json.Marshal, Unmarshal: func([]byte, any) error { return nil }})
	for _, blank := range []string{"", " \r\n", "\ufeff", "null"} {
		if _, err := opens[Limits](t, blank, lenient); !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("%q as a struct: %v", blank, err)
		}
		if _, err := opens[*Limits](t, blank); !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("%q as a pointer: %v", blank, err)
		}
		if got, err := opens[string](t, blank, config.WithCodec(codec.Raw())); err != nil || got != blank {
			t.Errorf("%q as raw text: got %q, %v", blank, got, err)
		}
	}
}

func TestSharedCount(t *testing.T) {
	count := config.WithCodec(config.SharedCount())
	for data, want := range map[string]int32{"\x00\x00\x01\x02": 258, "\xff\xff\xff\xfe": -2, "    ": 0x20202020} {
		if got, err := opens[int32](t, data, count); err != nil || got != want {
			t.Errorf("%q: got %d, %v", data, got, err)
		}
		if got := must(config.SharedCount().Marshal(want)); string(got) != data {
			t.Errorf("%d is written as %q", want, got)
		}
	}
	if _, err := opens[int32](t, "12345678", count); !errors.Is(err, codec.ErrMalformed) {
		t.Errorf("eight bytes: %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	if _, err := opens(t, "{}", config.WithValidator[Limits](nil)); !errors.Is(err, coord.ErrConfig) {
		t.Errorf("a nil validator: %v", err)
	}
	_, err := opens[Limits](t, `{"Rate":1}`, config.WithDefault(Limits{}), config.WithValidator(Limits.Check))
	if !errors.Is(err, config.ErrInvalid) {
		t.Errorf("an invalid default: %v", err)
	}
}

func TestLoadDoesNotAllocateOrWaitForAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, proceed := coordtest.New(t).Client(), make(chan struct{})
		v := must(config.Open[Limits](t.Context(), c, path, config.WithDefault(Limits{1}), config.WithValidator(func(l Limits) error {
			if l.Rate == 2 {
				<-proceed
			}
			return nil
		})))
		defer v.Close()
		defer close(proceed)
		must(c.Put(t.Context(), path, []byte(`{"Rate":2}`)))
		synctest.Wait()
		var got Limits
		if n := testing.AllocsPerRun(100, func() { got = v.Load() }); n != 0 || got.Rate != 1 {
			t.Errorf("loaded %v with %v allocations", got, n)
		}
		check(c.Close()) // nor does a stuck validator hold up the client
	})
}

func TestUpdateWorksOnACopy(t *testing.T) {
	v := must(config.Open[map[string]int](t.Context(), coordtest.New(t).Client(), path, config.WithDefault(map[string]int{"a": 1})))
	defer v.Close()
	abandon := errors.New("abandon")
	_, err := v.Update(t.Context(), func(m map[string]int) (map[string]int, error) {
		m["a"]++
		return m, abandon
	})
	if !errors.Is(err, abandon) || v.Load()["a"] != 1 {
		t.Errorf("an abandoned update left %v, with error %v", v.Load(), err)
	}
}

func TestGuardsFenceEveryWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := coordtest.New(t).Client(), t.Context()
		v := must(config.Open(ctx, c, path, config.WithDefault(0)))
		defer v.Close()
		writes := func(want error, guard coord.Op) {
			t.Helper()
			_, updated := v.Update(ctx, func(n int) (int, error) { return n + 1, nil }, guard)
			for i, err := range []error{
				updated,
				v.Set(ctx, v.Load()+1, guard),
				v.CompareAndSet(ctx, v.State().Version, v.Load()+1, guard),
				v.CompareAndSet(ctx, coord.AnyVersion, v.Load()+1, guard),
			} {
				if !errors.Is(err, want) {
					t.Errorf("write %d: got %v, want %v", i, err, want)
				}
			}
		}
		h := must(lock.NewMutex(c, "/lock").Acquire(ctx))
		writes(nil, h.Guard())
		check(lock.Evict(ctx, c, "/lock", h.Token()))
		writes(coord.ErrFenced, h.Guard())
		// Nor does a condition that fails pass for a lost race, to be tried for ever.
		writes(coord.ErrNotFound, coord.CheckOp("/missing", coord.AnyVersion))
		writes(coord.ErrConflict, coord.CheckOp(path, 1))
		if got := string(must(c.Get(ctx, path)).Data); got != "4" {
			t.Errorf("the node holds %s, want the four writes made under the lock", got)
		}
	})
}
