package driver_test

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestCheckPath(t *testing.T) {
	for _, p := range []string{"/", "/a", "/a b/é/%?#+*", "/.../.quorate2", "/日本", strings.Repeat("/a", driver.MaxPathDepth)} {
		if err := driver.CheckPath(p); err != nil {
			t.Errorf("%q: %v", p, err)
		}
	}
	for p, cause := range map[string]string{
		"": "start with a slash", "a": "start with a slash", "/a/": "end with a slash", "/a//b": "empty",
		"/a/..": "reserved", "/./a": "reserved", "/.quorate": "reserved", "/a/~quorate": "reserved",
		"/a /b": "space", "/a\n": `'\n'`, "/\u0085": `\u0085`, "/😀": `\U0001f600`, "/\ue000": `\ue000`, "/\xff": "UTF-8",
		strings.Repeat("/a", driver.MaxPathDepth+1): "levels", "/" + strings.Repeat("a", driver.MaxPathBytes): "bytes",
	} {
		if err := driver.CheckPath(p); !errors.Is(err, driver.ErrInvalidPath) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q: got %v, want ErrInvalidPath that mentions %q", p, err, cause)
		}
	}
}

func FuzzCheckPath(f *testing.F) {
	for _, seed := range []string{"/", "/a/b/c", "/a/../b", "a//", "/é/\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, p string) {
		if driver.CheckPath(p) != nil {
			return
		}
		if path.Clean(p) != p || !utf8.ValidString(p) || driver.Parent(p) != path.Dir(p) {
			t.Fatalf("accepted %q, whose parent is %q", p, driver.Parent(p))
		}
		ancestors := slices.Collect(driver.Ancestors(p, "/"))
		if len(ancestors) != strings.Count(p, "/")-1 {
			t.Fatalf("the ancestors of %q are %q", p, ancestors)
		}
		for _, a := range ancestors {
			if driver.CheckPath(a) != nil || !driver.Beneath(p, a) || driver.Beneath(a, p) {
				t.Fatalf("%q is no proper ancestor of %q", a, p)
			}
		}
	})
}
