package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const chartTitle = "Messages a second, as a share of a byte relay's"

// The chart's layout, in pixels.
const (
	chartWidth  = 820
	chartMargin = 20
	plotLeft    = 330 // the titles of the rows end here
	plotWidth   = 420
	plotTop     = 76
	barHeight   = 14
	barGap      = 2
	rowGap      = 10
)

// chartStyle paints its own background, since a page may be dark while the system is light, or the reverse.
const chartStyle = `
text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: central }
.title { font-size: 16px; font-weight: 600 }
.small { font-size: 12px }
.card { fill: #fff; stroke: #d1d9e0 }
.grid { stroke: #e1e6eb }
.ours { fill: #0969da }
.rabbitmq { fill: #d4700a }
.target { fill: #1f2328 }
@media (prefers-color-scheme: dark) {
  text, .target { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .grid { stroke: #2a313c }
  .ours { fill: #4493f8 }
  .rabbitmq { fill: #f0883e }
}
`

// A chart is a drawing of horizontal bars, whose lengths are percentages.
type chart struct {
	strings.Builder
	most float64 // the percentage at the right edge
}

// chartOf returns an SVG file with a bar for each row that has a value, another for RabbitMQ, and a mark at the target.
func chartOf(t table, kept *results) string {
	var bars chart
	bars.most = 100
	for _, r := range t.rows {
		bars.most = max(bars.most, kept.get(r.name).Value, r.target.bound)
	}
	y := plotTop
	for _, r := range t.rows {
		if got := kept.get(r.name); got.Mishap == "" {
			y = bars.row(y, r, got.figure) + rowGap
		}
	}

	c, height := chart{most: bars.most}, y+2*chartMargin
	fmt.Fprintf(&c, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">`+"\n", chartWidth, height)
	fmt.Fprintf(&c, "<title>%s</title>\n<style>%s</style>\n", html.EscapeString(chartTitle), chartStyle)
	fmt.Fprintf(&c, `<rect class="card" x="0.5" y="0.5" width="%d" height="%d" rx="6"/>`+"\n", chartWidth-1, height-1)
	c.text("title", "start", chartMargin, chartMargin+6, chartTitle)
	c.legend()
	c.grid(y)
	return c.String() + bars.String() + "</svg>\n"
}

func (c *chart) x(share float64) int { return plotLeft + int(math.Round(plotWidth*share/c.most)) }

func (c *chart) legend() {
	const y, step = plotTop - 24, 110
	for i, key := range []struct {
		class, name string
		width       int
	}{{"ours", "Signalbox", barHeight}, {"rabbitmq", "RabbitMQ", barHeight}, {"target", "Target", 2}} {
		x := plotLeft + i*step + barHeight
		c.rect(key.class, x-key.width, y-barHeight/2, key.width, barHeight)
		c.text("small", "start", x+6, y, key.name)
	}
}

func (c *chart) grid(bottom int) {
	for share := 0.0; share <= c.most; share += 25 * math.Ceil(c.most/200) {
		fmt.Fprintf(c, `<path class="grid" d="M%d.5 %dV%d"/>`+"\n", c.x(share), plotTop-rowGap/2, bottom)
		c.text("small", "middle", c.x(share), bottom+12, fmt.Sprintf("%g%%", share))
	}
}

// row draws from top down, and returns where it has got to.
func (c *chart) row(top int, r row, f figure) (bottom int) {
	c.text("name", "end", plotLeft-10, top+barHeight/2, strings.ReplaceAll(r.title, "`", ""))
	c.bar("ours", top, f.Value, r.target.bound)
	if r.target.relation != free {
		c.rect("target", c.x(r.target.bound)-1, top-barGap, 2, barHeight+2*barGap)
	}
	if f.RabbitMQ > 0 {
		top += barHeight + barGap
		c.bar("rabbitmq", top, f.RabbitMQ, 0)
	}
	return top + barHeight
}

// bar writes its share behind it, or behind the mark of a target that would cross the text.
func (c *chart) bar(class string, top int, share, mark float64) {
	const textWidth = 50
	end := c.x(share)
	c.rect(class, plotLeft, top, max(end-plotLeft, 1), barHeight)
	if c.x(mark) < end+textWidth {
		end = max(end, c.x(mark))
	}
	c.text("small", "start", end+6, top+barHeight/2, percent.format(share))
}

func (c *chart) rect(class string, x, y, width, height int) {
	fmt.Fprintf(c, `<rect class="%s" x="%d" y="%d" width="%d" height="%d"/>`+"\n", class, x, y, width, height)
}

func (c *chart) text(class, anchor string, x, y int, text string) {
	fmt.Fprintf(c, `<text class="%s" text-anchor="%s" x="%d" y="%d">%s</text>`+"\n", class, anchor, x, y, html.EscapeString(text))
}
