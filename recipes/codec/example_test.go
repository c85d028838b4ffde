package codec_test

import (
	"context"
	"encoding/xml"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/counter"
)

func Example() {
	ctx := context.Background()
	c, err := coord.Open(ctx, "mem://codec")
	if err != nil {
		panic(err)
	}
	defer c.Close()

	for i, format := range []codec.Codec{codec.JSON(), codec.Raw(), {Marshal: xml.Marshal, Unmarshal: xml.Unmarshal}} {
		path := fmt.Sprint("/greetings/", i)
		if err := counter.NewValue[string](c, path, counter.WithCodec(format)).Set(ctx, "hello"); err != nil {
			panic(err)
		}
		node, err := c.Get(ctx, path)
		fmt.Println(string(node.Data), err)
	}
	// Output:
	// "hello" <nil>
	// hello <nil>
	// <string>hello</string> <nil>
}
