// Package curator tests that Go and Java share recipes on one ZooKeeper, against
// the real Apache Curator.
package curator
