package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"os"
	"slices"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// The chart has a panel for each backend and a bar for each workload, on a
// logarithmic scale.
const (
	labelWidth, panelWidth, plotWidth = 120, 280, 210
	chartTop, barPitch                = 76, 24
	leastRatio, mostRatio             = 0.25, 64
)

type (
	chart struct {
		Width, Height, Bottom int
		Labels                []mark
		Panels                []panel
	}
	panel struct {
		Title string
		X     int
		Ticks []mark
		Bars  []bar
	}
	mark struct {
		At   int
		Text string
	}
	bar struct {
		Y, X, Width, Low, High, Target, TextX int
		Text                                  string
		Met                                   bool
	}
)

func scale(ratio float64) int {
	ratio = min(max(ratio, leastRatio), mostRatio)
	return int(plotWidth * math.Log(ratio/leastRatio) / math.Log(mostRatio/leastRatio))
}

func writeChart(file string, tables []table) error {
	c := chart{Width: labelWidth + panelWidth*max(len(tables), 2)}
	for i, t := range tables {
		p := panel{Title: t.title, X: labelWidth + i*panelWidth}
		for ratio := leastRatio; ratio <= mostRatio; ratio *= 4 {
			p.Ticks = append(p.Ticks, mark{scale(ratio), fmt.Sprint(ratio)})
		}
		for _, r := range t.rows {
			if y := c.line(r.name); r.ratios != nil {
				p.Bars = append(p.Bars, newBar(y, r))
			}
		}
		c.Panels = append(c.Panels, p)
	}
	c.Bottom = chartTop + barPitch*len(c.Labels)
	c.Height = c.Bottom + 30
	var svg bytes.Buffer
	if err := chartTemplate.Execute(&svg, c); err != nil {
		return err
	}
	return os.WriteFile(file, svg.Bytes(), 0o644)
}

// line returns the height at which a workload stands in every panel.
func (c *chart) line(name string) int {
	if i := slices.IndexFunc(c.Labels, func(m mark) bool { return m.Text == name }); i >= 0 {
		return c.Labels[i].At
	}
	y := chartTop + barPitch*len(c.Labels) + barPitch/2
	c.Labels = append(c.Labels, mark{y, name})
	return y
}

func newBar(y int, r row) bar {
	ratio := median(r.ratios)
	left, right := scale(min(ratio, 1)), scale(max(ratio, 1))
	b := bar{
		Y: y, X: left, Width: right - left, Text: fmt.Sprintf("%.2f", ratio), Met: r.met(),
		Low: scale(slices.Min(r.ratios)), High: scale(slices.Max(r.ratios)), Target: scale(r.target.ratio),
	}
	b.TextX = max(right, b.High, b.Target) + 6
	return b
}
