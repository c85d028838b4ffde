package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/internal/curator"
)

// broken is a client whose every recipe is wrong. Each call takes a moment, so
// that the clock of a test moves.
type broken struct{ closer }

func (broken) mutex(string) acquire {
	return func(context.Context) (release, error) {
		time.Sleep(time.Millisecond)
		return func(context.Context) error { return nil }, nil
	}
}

func (b broken) semaphore(path string, _ int) acquire { return b.mutex(path) }

func (broken) increment(context.Context, string) error {
	time.Sleep(time.Millisecond)
	return nil
}

func (broken) count(context.Context, string) (int64, error) { return 1, nil }

func (broken) producer(string) func(context.Context, int) error {
	return func(context.Context, int) error { return nil }
}

func (broken) consume(ctx context.Context, _ string, handle func(int) bool) error {
	for handle(0) {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

func (broken) load(context.Context, string) (int, func() error, error) {
	return cachedNodes - 1, func() error { return nil }, nil
}

func (broken) get(context.Context, string, consistency) ([]byte, error) { return nil, nil }

func (b broken) set(ctx context.Context, path string, _ []byte) error { return b.increment(ctx, path) }

func mustParse(t *testing.T, args string) *plan {
	t.Helper()
	p, err := parse(flag.NewFlagSet("bench", flag.ContinueOnError), strings.Fields(args))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEveryWorkloadCatchesABrokenContender(t *testing.T) {
	cheat := contender{name: "broken", run: inGo(func(context.Context, *site) (client, error) {
		return broken{func() error { return nil }}, nil
	})}
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := mustParse(t, "-backends memory -duration 50ms -workloads "+w.name)
				p.contenders = []contender{cheat}
				if err := p.run(t.Context(), io.Discard); !errors.Is(err, errExclusion) && !errors.Is(err, errResult) {
					t.Errorf("got %v, want a failed check", err)
				}
			})
		})
	}
}

func TestEveryFeatureRuns(t *testing.T) {
	var out strings.Builder
	if err := mustParse(t, "-backends memory -wide -scale 0.01").run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, f := range features {
		if !strings.Contains(out.String(), "| "+f.name+" |") {
			t.Errorf("no row for %s in\n%s", f.name, &out)
		}
	}
}

func TestJavaWorkloadsCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Java")
	}
	jvm, err := curator.Start(t.Context(), "Workloads", javaSource)
	if err != nil {
		t.Fatal(err)
	}
	if err := jvm.Close(); err != nil {
		t.Error(err)
	}
}

func TestRatiosAreToTheFastestPeerRoundByRound(t *testing.T) {
	rounds := func(rates ...float64) (samples []sample) {
		for _, rate := range rates {
			samples = append(samples, sample{rate, time.Millisecond, 12345 * time.Microsecond})
		}
		return samples
	}
	all := map[string]results{"semaphore": {ours: rounds(50, 100, 150)}}
	for _, w := range workloads[:5] {
		all[w.name] = results{ours: rounds(100, 200, 300), "slow": rounds(10, 10, 900), "fast": rounds(100, 200, 300)}
	}
	all["hot"]["fast"] = rounds(100, 200/32., 300/32.)
	delete(all["hot"], "slow")

	got := tabulate(backends[1], workloads, all)
	var text strings.Builder
	got.write(&text)
	for _, want := range []string{
		"| solo | 1 × 1 | quorate | 200 | 1ms | 12.3ms | **1.00** (1.00–1.00) | 0.95 | yes |",
		"| **32.00** (1.00–32.00) | 20 | yes |",
		"| **0.50** (0.50–0.50) | 0.9 of Quorate's handoff | no |",
		"| lock mean | geometric |  |  |  |  | **2.00** (1.00–2.00) | 3 | no |",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}

	file := filepath.Join(t.TempDir(), "chart.svg")
	if err := writeChart(file, []table{got}); err != nil {
		t.Fatal(err)
	}
	if svg, err := os.ReadFile(file); err != nil || !strings.Contains(string(svg), ">32.00</text>") {
		t.Errorf("the chart lacks a ratio: %v\n%s", err, svg)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-workloads solo,sollo": `"sollo"`, "-workloads mutex": "-wide", "etcd": `"etcd"`,
		"-rounds -1": "-rounds", "-rounds 0": "-rounds", "-scale 2": "-wide", "-wide -contenders zk": "-contenders", "-contenders zk": "etcd",
		"-backends memory -delay 2ms": "-delay", "-svg nowhere/chart.svg": "nowhere",
	} {
		_, err := parse(flag.NewFlagSet("bench", flag.ContinueOnError), strings.Fields(args))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
