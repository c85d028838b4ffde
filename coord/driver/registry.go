package driver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

var registry = struct {
	sync.Mutex
	drivers map[string]Driver
}{drivers: map[string]Driver{}}

// bundled names the package that registers each scheme of this module.
var bundled = map[string]string{"zk": "zookeeper", "etcd": "etcd", "consul": "consul", "mem": "memory"}

// Register makes d serve URLs with the given lower-case scheme, with or without
// "+tls". A backend calls it from init. It panics if the scheme is taken.
func Register(scheme string, d Driver) {
	registry.Lock()
	defer registry.Unlock()
	if registry.drivers[scheme] != nil {
		panic("driver: scheme " + scheme + " is registered twice")
	}
	registry.drivers[scheme] = d
}

// Lookup returns the driver registered for scheme.
func Lookup(scheme string) (Driver, error) {
	registry.Lock()
	defer registry.Unlock()
	if d := registry.drivers[scheme]; d != nil {
		return d, nil
	}
	registered := "none"
	if len(registry.drivers) > 0 {
		registered = strings.Join(slices.Sorted(maps.Keys(registry.drivers)), ", ")
	}
	const backends = "github.com/quorate-go/quorate/backends/"
	advice := fmt.Sprintf("import its backend, or _ %q for zk, etcd, consul and mem", backends+"all")
	if name, ok := bundled[scheme]; ok {
		advice = fmt.Sprintf("add import _ %q", backends+name)
	}
	return nil, fmt.Errorf("%w: unknown scheme %q (registered: %s): %s", ErrConfig, scheme, registered, advice)
}
