// Package cluster tests the promises on three-node clusters whose members and
// clients fail. See docs/faults.md.
package cluster
