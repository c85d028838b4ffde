package all

import (
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestEverySchemeIsRegistered(t *testing.T) {
	for _, scheme := range []string{"zk", "etcd", "consul", "mem"} {
		if _, err := driver.Lookup(scheme); err != nil {
			t.Error(err)
		}
	}
}
