package curator

import (
	"strings"
	"testing"
)

const source = `public class Echo {
    public String repeat(String text, int n) { return text.repeat(n); }

    public void crash() { System.exit(3); }
}`

func TestMissingJavaSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Start(t.Context(), "Echo", source); err == nil || !strings.Contains(err.Error(), "default-jdk-headless") {
		t.Errorf("got %v, want the packages to install", err)
	}
}

func TestCallsReturnResultsAndFailures(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Java")
	}
	jvm, err := Start(t.Context(), "Echo", source)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	if err := jvm.Call(t.Context(), "a", &got, "repeat", "é\n", 2); err != nil || got != "é\né\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, failure := range []struct{ method, want string }{
		{"repeat", "IllegalArgumentException"}, {"missing", "NoSuchMethodException"}, {"crash", "exited"},
	} {
		if err := jvm.Call(t.Context(), "a", nil, failure.method, "x", -1); err == nil || !strings.Contains(err.Error(), failure.want) {
			t.Errorf("%s: got %v, want %s", failure.method, err, failure.want)
		}
	}
	if jvm.Close() == nil {
		t.Error("Close hid the crash")
	}
}
