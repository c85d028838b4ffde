package zookeeper

import (
	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord"
)

// Empty persistent znodes are directories, which the server would keep for good.
func testForeignEmptyTreeGoes(f *fixture) {
	native := f.native()
	for _, path := range []string{"", "/a", "/a/b", "/a/b/c"} {
		must(native.Create(f.ns+path, nil, 0, zk.WorldACL(zk.PermAll)))
	}
	c := must(coord.Open(f.ctx, "zk://"+f.addr+f.ns))
	defer c.Close()
	f.is(c.DeleteAll(f.ctx, "/a"), nil)
	if exists, _, err := native.Exists(f.ns + "/a"); exists || err != nil {
		f.Errorf("after DeleteAll, exists = %t, %v", exists, err)
	}
}
