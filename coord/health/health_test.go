package health_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/health"
)

func probe(h http.Handler) string {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/readyz", nil))
	return fmt.Sprint(response.Code, " ", response.Body)
}

type follower bool

func (f follower) Stale() bool { return bool(f) }

func TestHandlerFollowsTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		expect := func(state coord.State, want string, followers ...health.Follower) {
			t.Helper()
			for now := range c.States(t.Context()) {
				if now == state {
					break
				}
			}
			if got := probe(health.Handler(c, followers...)); got != want+"\n" {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		cluster.Cut(c)
		expect(coord.Suspended, "503 not ready: the client is suspended")
		expect(coord.Lost, "503 not ready: the client is lost")
		cluster.Heal(c)
		expect(coord.Connected, "200 ready", follower(false))
		expect(coord.Connected, "503 not ready: follower 2 is stale", follower(false), follower(true))
	})
}

func ExampleHandler() {
	c, err := coord.Open(context.Background(), "mem://example")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	mux := http.NewServeMux()
	mux.Handle("GET /readyz", health.Handler(c))
	fmt.Print(probe(mux))
	// Output: 200 ready
}
