package growth

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestOneBackendLinksNothingElse(t *testing.T) {
	const module = "github.com/quorate-go/quorate/"
	clients := map[string]string{
		"zookeeper": "github.com/go-zookeeper/",
		"etcd":      "go.etcd.io/",
		"consul":    "github.com/hashicorp/consul/",
		"memory":    module + "backends/memory",
	}
	for backend, own := range clients {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"backends/"+backend, module+"coord", module+"recipes/...").Output()
		must(t, err)
		linked := strings.Fields(string(out))
		find := func(prefix string) int {
			return slices.IndexFunc(linked, func(path string) bool { return strings.HasPrefix(path, prefix) })
		}
		if find(own) < 0 {
			t.Errorf("%s does not link %s, so the list proves nothing", backend, own)
		}
		banned := []string{"github.com/docker/", "github.com/moby/", "github.com/containerd/", "github.com/testcontainers/", "go.opentelemetry.io/"}
		for other, client := range clients {
			if other != backend {
				banned = append(banned, client)
			}
		}
		for _, prefix := range banned {
			if i := find(prefix); i >= 0 {
				t.Errorf("a program with the %s backend and every recipe links %s", backend, linked[i])
			}
		}
	}
}
