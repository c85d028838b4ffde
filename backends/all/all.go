// Package all registers every bundled backend: zk, etcd, consul and mem.
//
//	import _ "github.com/quorate-go/quorate/backends/all"
//
// A program that needs only some of them links less by importing just those.
package all

import (
	_ "github.com/quorate-go/quorate/backends/consul"    // consul://
	_ "github.com/quorate-go/quorate/backends/etcd"      // etcd://
	_ "github.com/quorate-go/quorate/backends/memory"    // mem://
	_ "github.com/quorate-go/quorate/backends/zookeeper" // zk://
)
