// Package onetcd has the tests that need one real server, but not every backend:
// recovery from a compaction, and that sweeps on the wire catch a rash driver.
package onetcd
