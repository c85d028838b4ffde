package consul

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// plainStart matches the start of a key that every Consul accepts in a URL.
var plainStart = regexp.MustCompile(`^[\w/-]*`)

// A target is something that one request can read, and wait for.
type target struct {
	form form
	key  string
}

type form int

const (
	oneKey   form = iota // the key
	allPairs             // the keys that start with it
	allKeys              // the same without values
	topKeys              // the same, each cut after its next slash
)

// A reply holds pairs or keys, as its target's form has it.
type reply struct {
	pairs api.KVPairs
	keys  []string
	index uint64
}

func targetOf(q driver.Query) target {
	switch q.Scope {
	case driver.Self:
		return target{oneKey, keyOf(q.Path)}
	case driver.Subtree:
		return target{allPairs, keyOf(q.Path)}
	}
	return target{allPairs, prefixOf(q.Path)}
}

// outlineOf is a short reply whose index follows everything at or under path.
func outlineOf(path string) target { return target{topKeys, keyOf(path)} }

// fetch reads t. A transaction takes any key, but which ones may stand in a URL
// depends on the server's version; none takes a no-break space.
func (t target) fetch(client *api.Client, opts *api.QueryOptions) (reply, error) {
	r, err := t.fetchByURL(client, opts)
	status, _ := errors.AsType[api.StatusError](err)
	if status.Code == http.StatusBadRequest && plainStart.FindString(t.key) != t.key {
		return t.fetchByTxn(client, opts)
	}
	return r, err
}

func (t target) fetchByURL(client *api.Client, opts *api.QueryOptions) (r reply, err error) {
	var meta *api.QueryMeta
	switch t.form {
	case oneKey:
		var pair *api.KVPair
		if pair, meta, err = client.KV().Get(t.key, opts); pair != nil {
			r.pairs = api.KVPairs{pair}
		}
	case allPairs:
		r.pairs, meta, err = client.KV().List(t.key, opts)
	case allKeys:
		r.keys, meta, err = client.KV().Keys(t.key, "", opts)
	case topKeys:
		r.keys, meta, err = client.KV().Keys(t.key, "/", opts)
	}
	if err == nil {
		r.index = max(meta.LastIndex, 1) // a query for index 0 would not block
	}
	return r, err
}

// fetchByTxn waits on the plain start of the key, as a transaction cannot wait.
func (t target) fetchByTxn(client *api.Client, opts *api.QueryOptions) (reply, error) {
	wider, err := target{topKeys, plainStart.FindString(t.key)}.fetchByURL(client, opts)
	if err != nil {
		return reply{}, err
	}
	now := &api.QueryOptions{RequireConsistent: true, Token: opts.Token}
	tree, err := readTxn(client, api.TxnOps{{KV: &api.KVTxnOp{Verb: api.KVGetTree, Key: t.key}}}, now.WithContext(opts.Context()))
	if err != nil {
		return reply{}, err
	}
	if len(tree.Errors) > 0 {
		return reply{}, fmt.Errorf("%w: %s", driver.ErrRejected, tree.Errors[0].What)
	}
	r := reply{index: wider.index}
	for _, result := range tree.Results {
		rest := result.KV.Key[len(t.key):]
		switch slash := strings.IndexByte(rest, '/'); {
		case t.form == allPairs, t.form == oneKey && rest == "":
			r.pairs = append(r.pairs, result.KV)
		case t.form == topKeys && slash >= 0:
			r.keys = append(r.keys, t.key+rest[:slash+1])
		case t.form != oneKey:
			r.keys = append(r.keys, result.KV.Key)
		}
	}
	r.keys = slices.Compact(r.keys)
	return r, nil
}
