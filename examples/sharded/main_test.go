package main

import (
	"crypto/rand"
	"io"
	"maps"
	"testing"

	"github.com/quorate-go/quorate/coord"
)

func TestOrdersReachOwnersThatShareTheRegionsEvenly(t *testing.T) {
	url := "mem://" + rand.Text()
	if err := run(t.Context(), url, io.Discard); err != nil {
		t.Fatal(err)
	}
	c, err := coord.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for order, want := range map[string]map[string]int{
		"order-0": {"red": 6},
		"order-1": {"red": 3, "green": 3},
		"order-2": {"red": 2, "green": 2, "blue": 2},
		"order-3": {"green": 3, "blue": 3},
	} {
		got := map[string]int{}
		for _, region := range regions {
			n, err := c.Get(t.Context(), ordersPath+"/"+region+"/"+order)
			if err != nil {
				t.Fatal(err)
			}
			got[string(n.Data)]++
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s was taken by %v, want %v", order, got, want)
		}
	}
}
