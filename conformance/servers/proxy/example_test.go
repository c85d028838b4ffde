package proxy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/quorate-go/quorate/conformance/servers/proxy"
)

// A lost reply: the server has acted, and the client sees only an error.
func Example() {
	served := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		fmt.Println("served")
		close(served)
	}))
	defer server.Close()

	p, err := proxy.New(server.Listener.Addr().String())
	if err != nil {
		log.Print(err)
		return
	}
	defer p.Close()

	p.DropReplies()
	go func() {
		<-served
		p.Reset()
	}()
	reply, err := server.Client().Post("http://"+p.Addr(), "text/plain", nil)
	if err != nil {
		fmt.Println("no reply")
		return
	}
	defer reply.Body.Close()
	// Output:
	// served
	// no reply
}
