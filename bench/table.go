package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

// A table is the outcome on one backend.
type table struct {
	title string
	rows  []row
}

// A row is a workload, or the mean of several.
type row struct {
	name, shape string
	// medians has each contender's median rate, p50 and p99.
	medians map[string]sample
	// ratios has, for each round, Quorate's rate over that of the fastest peer.
	ratios []float64
	// p99 is that peer's p99 over Quorate's.
	p99    float64
	target target
}

func tabulate(b backend, ran []workload, all map[string]results) table {
	t := table{title: b.title}
	for _, w := range ran {
		if len(all[w.name]) > 0 {
			t.rows = append(t.rows, newRow(w, w.targets[b.name], all))
		}
	}
	if ratios := t.mean(); ratios != nil {
		t.rows = append(t.rows, row{name: "lock mean", shape: "geometric", ratios: ratios, target: meanTargets[b.name]})
	}
	return t
}

func newRow(w workload, goal target, all map[string]results) row {
	r := row{name: w.name, shape: fmt.Sprintf("%d × %d", w.clients, w.goroutines), medians: map[string]sample{}, target: goal}
	rival := all[goal.versus][ours]
	for name, samples := range all[w.name] {
		r.medians[name] = medianSample(samples)
		if name != ours && (rival == nil || r.medians[name].Rate > medianSample(rival).Rate) {
			rival = samples
		}
	}
	if own := all[w.name][ours]; own != nil && rival != nil {
		for round := range own {
			r.ratios = append(r.ratios, own[round].Rate/rival[round].Rate)
		}
		r.p99 = float64(medianSample(rival).P99) / float64(r.medians[ours].P99)
	}
	return r
}

// mean returns each round's geometric mean of the core workloads, if all have a ratio.
func (t table) mean() (means []float64) {
	core := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !w.core })
	for _, w := range core {
		i := slices.IndexFunc(t.rows, func(r row) bool { return r.name == w.name && r.ratios != nil })
		if i < 0 {
			return nil
		}
		if means == nil {
			means = slices.Repeat([]float64{1}, len(t.rows[i].ratios))
		}
		for round, ratio := range t.rows[i].ratios {
			means[round] *= math.Pow(ratio, 1/float64(len(core)))
		}
	}
	return means
}

// median takes the mean of the middle two of an even number.
func median[T ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func medianSample(samples []sample) sample {
	var rates []float64
	var p50s, p99s []time.Duration
	for _, s := range samples {
		rates, p50s, p99s = append(rates, s.Rate), append(p50s, s.P50), append(p99s, s.P99)
	}
	return sample{median(rates), median(p50s), median(p99s)}
}

func (r row) met() bool { return median(r.ratios) >= r.target.ratio && r.p99 >= r.target.p99 }

func (t table) write(out io.Writer) {
	writeHeader(out, "Workload", "Clients × goroutines", "Contender", "Per second", "p50", "p99", "Ratio (range)", "Target", "Met")
	for _, r := range t.rows {
		writeRow(out, slices.Concat([]string{r.name, r.shape}, r.figures(ours), r.verdict())...)
		peers := slices.SortedFunc(maps.Keys(r.medians), func(a, b string) int { return cmp.Compare(r.medians[b].Rate, r.medians[a].Rate) })
		for _, name := range peers {
			if name != ours {
				writeRow(out, slices.Concat([]string{"", ""}, r.figures(name), make([]string, 3))...)
			}
		}
	}
}

func (r row) figures(contender string) []string {
	s, ran := r.medians[contender]
	if !ran {
		return make([]string, 4)
	}
	return []string{contender, fmt.Sprintf("%.0f", s.Rate), brief(s.P50), brief(s.P99)}
}

func (r row) verdict() []string {
	if r.ratios == nil {
		return make([]string, 3)
	}
	ratio := fmt.Sprintf("**%.2f** (%.2f–%.2f)", median(r.ratios), slices.Min(r.ratios), slices.Max(r.ratios))
	if r.target.ratio == 0 {
		return []string{ratio, "", ""}
	}
	goal := fmt.Sprintf("%.2g", r.target.ratio)
	if r.target.p99 > 0 {
		ratio += fmt.Sprintf(", p99 %.1f times lower", r.p99)
		goal += fmt.Sprintf(", p99 %g times lower", r.target.p99)
	}
	if r.target.versus != "" {
		goal += " of Quorate's " + r.target.versus
	}
	if r.met() {
		return []string{ratio, goal, "yes"}
	}
	return []string{ratio, goal, "no"}
}

// brief rounds to three digits.
func brief(d time.Duration) string {
	return d.Round(time.Duration(math.Pow10(len(strconv.FormatInt(int64(d), 10)) - 3))).String()
}
