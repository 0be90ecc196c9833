// Charts of Series. They stretch to their box, so their labels are outside the SVG.

import { h } from '../lib/dom.js';
import { number, timeOfDay } from '../lib/format.js';
import { GAP_MS } from '../lib/series.js';

const SIZE = 100;
const MINUTE_MS = 60_000;
const BOX = { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: 'none' };

/** Shows up to a minute, from zero to its peak. */
export function sparkline(series) {
  const end = series.points.at(-1)?.time;
  const points = series.points.filter((p) => end - p.time <= MINUTE_MS);
  const span = Math.max(MINUTE_MS / 6, end - points[0]?.time);
  return h('svg.sparkline', { ...BOX, 'aria-hidden': 'true' }, plot(points, end, span, Math.max(1, peak(points)) * 1.1));
}

/** Shows lines, each {label, series, class}, over all of their time. */
export function chart(lines) {
  const points = lines.flatMap((line) => line.series.points);
  const times = points.map((p) => p.time);
  const end = Math.max(...times);
  const span = Math.max(MINUTE_MS, end - Math.min(...times));
  const top = roundUp(peak(points));
  const summary = lines.map((line) => `${line.label}: at most ${number(peak(line.series.points))}`).join('; ');
  return h('figure.chart',
    h('div.y', [top, top / 2, 0].map((value) => h('span', number(value)))),
    h('svg', { ...BOX, role: 'img', 'aria-label': summary },
      h('path.grid', { d: [0, SIZE / 2, SIZE].map((y) => `M0 ${y}H${SIZE}`).join('') }),
      lines.map((line) => h('g', { class: line.class }, plot(line.series.points, end, span, top)))),
    h('div.x', [span, span / 2, 0].map((ago) => h('span', timeOfDay(end - ago)))),
    h('figcaption', lines.map((line) => h('span', { class: line.class }, line.label))));
}

const peak = (points) => Math.max(0, ...points.map((p) => p.value));

// The result is round, and so is its half.
function roundUp(n) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [2, 4, 6, 8, 10].map((m) => m * magnitude).find((top) => top >= n);
}

function plot(points, end, span, top) {
  const runs = [];
  for (const [i, { time, value }] of points.entries()) {
    if (i === 0 || time - points[i - 1].time > GAP_MS) runs.push([]);
    runs.at(-1).push([SIZE * (1 - (end - time) / span), SIZE * (1 - value / top)].map((n) => n.toFixed(2)));
  }
  const line = (run) => `M${run.join('L')}`;
  return [
    h('path.area', { d: runs.map((run) => `${line(run)}V${SIZE}H${run[0][0]}Z`).join('') }),
    h('path.line', { d: runs.map((run) => `${line(run)}h0`).join('') }),
  ];
}
