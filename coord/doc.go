// Package coord is a client for a tree of nodes kept on ZooKeeper, etcd, Consul
// or in memory. It is the base of the recipes, and the counterpart of Curator's
// CuratorFramework.
//
// [Open] chooses the backend by URL. The client then keeps a session alive,
// opens a new one when it is lost, retries what can safely be retried, applies
// each write once, and keeps watches going through all of it.
//
// It cannot stop a paused process from waking up and acting on a lock that it
// has lost. Fence such writes with a token or a guard; see [Claim].
package coord
