package discovery_test

import (
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/discovery"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type instance = discovery.Instance[int]

// populate registers static instances whose IDs count from "0".
func populate(t *testing.T, n int, options ...discovery.Option) *discovery.Registry[int] {
	services := discovery.New[int](coordtest.New(t).Client(), "/services", options...)
	for i := range n {
		must(services.Register(t.Context(), instance{Name: "s", ID: strconv.Itoa(i), Payload: i, Kind: discovery.Static}))
	}
	return services
}

func open(t *testing.T, services *discovery.Registry[int], options ...discovery.ProviderOption[int]) *discovery.Provider[int] {
	p := must(services.Provider(t.Context(), "s", options...))
	t.Cleanup(func() { p.Close() })
	return p
}

func tally(p *discovery.Provider[int], picks int) map[string]int {
	counts := map[string]int{}
	for range picks {
		counts[must(p.Pick()).ID]++
	}
	return counts
}

func setAside(p *discovery.Provider[int], id string) {
	p.ReportFailure(instance{ID: id})
	p.ReportFailure(instance{ID: id})
}

func TestSettingAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, populate(t, 3))
		all, without := map[string]int{"0": 2, "1": 2, "2": 2}, map[string]int{"0": 3, "2": 3}
		want := func(when string, counts map[string]int) {
			t.Helper()
			if got := tally(p, 6); !maps.Equal(got, counts) {
				t.Errorf("%s: picked %v, want %v", when, got, counts)
			}
		}
		p.ReportFailure(instance{ID: "1"})
		time.Sleep(30 * time.Second)
		p.ReportFailure(instance{ID: "1"})
		want("after two failures far apart", all)
		time.Sleep(29 * time.Second)
		p.ReportFailure(instance{ID: "1"})
		want("after two failures within the period", without)
		time.Sleep(29 * time.Second)
		want("just before the period ends", without)
		time.Sleep(time.Second)
		want("after the period", all)
		for id := range all {
			setAside(p, id)
		}
		want("with all set aside", all)
	})
}

func TestRandomSharesTheLoad(t *testing.T) {
	p := open(t, populate(t, 4), discovery.WithStrategy(discovery.Random), discovery.WithSetAside(2, time.Hour))
	setAside(p, "1")
	counts := tally(p, 9000)
	for _, id := range []string{"0", "2", "3"} {
		if counts[id] < 2500 || counts["1"] > 0 { // eleven standard deviations
			t.Fatalf("picked %v", counts)
		}
	}
}

func TestSticky(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		services := populate(t, 5)
		p := open(t, services, discovery.WithStrategy(discovery.Sticky))
		first := must(p.Pick()).ID
		must(services.Register(t.Context(), instance{Name: "s", ID: "!sorts first"}))
		synctest.Wait()
		if counts := tally(p, 20); counts[first] != 20 {
			t.Errorf("picked %s, and then %v", first, counts)
		}
		check(services.Unregister(t.Context(), "s", first))
		synctest.Wait()
		second := must(p.Pick()).ID
		setAside(p, second)
		if counts := tally(p, 20); second == first || len(counts) != 1 || counts[first]+counts[second] > 0 {
			t.Errorf("after %s went and %s failed, picked %v", first, second, counts)
		}
	})
}

func TestPicksDoNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		services := populate(t, 100)
		for _, strategy := range []discovery.Strategy{discovery.RoundRobin, discovery.Random, discovery.Sticky} {
			p := open(t, services, discovery.WithStrategy(strategy))
			setAside(p, "7")
			synctest.Wait()
			if n := testing.AllocsPerRun(200, func() { must(p.Pick()) }); n != 0 {
				t.Errorf("strategy %d makes %v allocations a pick", strategy, n)
			}
		}
	})
}

func TestOneChangeIsDecodedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var decoded atomic.Int32
		services := populate(t, 1000, discovery.WithCodec(codec.Codec{
			Marshal: json.Marshal,
			Unmarshal: func(data []byte, target any) error {
				decoded.Add(1)
				return json.Unmarshal(data, target)
			},
		}))
		p := open(t, services, discovery.WithFilter(func(i instance) bool { return i.Payload >= 0 }))
		must(services.Register(t.Context(), instance{Name: "s", ID: "500", Payload: -1, Kind: discovery.Static}))
		synctest.Wait()
		if decoded.Load() != 1001 || len(p.Instances()) != 999 {
			t.Errorf("decoded %d payloads and listed %d instances, want 1001 and 999", decoded.Load(), len(p.Instances()))
		}
	})
}

func TestProviderRefusesBadOptions(t *testing.T) {
	services := populate(t, 0)
	for _, option := range []discovery.ProviderOption[int]{
		discovery.WithStrategy(9),
		discovery.WithSetAside(0, time.Second),
		discovery.WithFilter[int](nil),
	} {
		if _, err := services.Provider(t.Context(), "s", option); !errors.Is(err, coord.ErrConfig) {
			t.Errorf("got error %v", err)
		}
	}
}
