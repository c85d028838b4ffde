package consul

import (
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

func keyOf(path string) string { return path[1:] }

func pathOf(key string) string { return "/" + key }

// prefixOf returns the text that starts every key beneath path.
func prefixOf(path string) string { return keyOf(driver.Prefix(path)) }

// nodesOf returns the nodes among pairs that bear on q.
func nodesOf(q driver.Query, pairs api.KVPairs) []driver.Node {
	nodes := make([]driver.Node, 0, len(pairs))
	for _, pair := range pairs {
		path := pathOf(pair.Key)
		// The listing of a subtree also has the siblings that extend its name.
		if path != q.Path && !driver.Beneath(path, q.Path) || !driver.IsNode(path) {
			continue
		}
		nodes = append(nodes, driver.Node{
			Path:      path,
			Data:      pair.Value,
			Version:   int64(pair.ModifyIndex),
			Created:   int64(pair.CreateIndex),
			Seq:       int64(pair.CreateIndex),
			Ephemeral: pair.Session != "",
		})
	}
	return nodes
}

// A forest is the merged result of the get-tree operations of one transaction,
// which Consul returns as one list.
type forest api.KVPairs

func newForest(pairs api.KVPairs) forest {
	slices.SortFunc(pairs, func(a, b *api.KVPair) int { return strings.Compare(a.Key, b.Key) })
	return forest(slices.CompactFunc(pairs, func(a, b *api.KVPair) bool { return a.Key == b.Key }))
}

// nodes returns what a listing for q would have.
func (f forest) nodes(q driver.Query) []driver.Node {
	prefix := targetOf(q).key
	start, _ := slices.BinarySearchFunc(f, prefix, func(p *api.KVPair, key string) int { return strings.Compare(p.Key, key) })
	end := start
	for end < len(f) && strings.HasPrefix(f[end].Key, prefix) {
		end++
	}
	return nodesOf(q, api.KVPairs(f[start:end]))
}

func namesIn(path string) driver.Query { return driver.Query{Path: path, Scope: driver.Names} }
