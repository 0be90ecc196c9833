// The picture of the mesh.

import { h } from '../lib/dom.js';
import { byteRate, rate } from '../lib/format.js';
import { hrefWith } from '../lib/route.js';
import { shorten } from '../lib/text.js';
import { layOut } from './ring.js';

export const STATE_TONES = { up: 'good', draining: 'warn', silent: 'warn', down: 'bad' };
export const STATE_WORDS = { up: 'up', draining: 'draining', silent: 'not answering', down: 'down' };

const IDLE_BYTES = 1024; // a second; heartbeats and gossip stay below it
const MOST_FLOWS = 60; // fifty routers have 1,225 links, so only the busiest are drawn in full
const LEAST_LABEL_SPACING = 9;

export function meshMap({ routers, links }, selected, width) {
  const layout = layOut(routers, width);
  const { height, card } = layout;
  const touchesSelected = (link) => link.a === selected || link.b === selected;
  const shown = selected && !card ? links.filter(touchesSelected) : links;
  const flows = busiestFlows(shown);
  const peak = Math.max(100 * IDLE_BYTES, ...flows.map((flow) => flow.bytes));
  const tracks = (some) => some.map((link) => path(layout, link.a, link.b)).join('');
  const broken = shown.filter((link) => link.isDown);
  return h('svg.map', { viewBox: `${-width / 2} ${-height / 2} ${width} ${height}`, role: 'group', 'aria-label': 'Map of the mesh', class: card ? 'cards' : 'dots' },
    h('path.track', { d: tracks(shown.filter((link) => !link.isDown)), opacity: fade(shown.length) }),
    h('path.track.down', { d: tracks(broken), opacity: fade(broken.length * 2) }),
    h('g', flows.map((flow) => flowLine(layout, flow, peak))),
    card && routers.length <= 4 && h('g', flows.map((flow) => flowLabel(layout, flow))),
    h('g', routers.map((router) => node(layout, router, router.id === selected))));
}

const fade = (lines) => Math.min(1, Math.max(0.22, 6 / Math.sqrt(lines))).toFixed(2);

// The flows keep the order of their links, since moving an element would restart its animation.
function busiestFlows(links) {
  const flows = links
    .flatMap(({ a, b, forth, back }) => [{ from: a, to: b, bytes: forth }, { from: b, to: a, bytes: back }])
    .filter((flow) => flow.bytes >= IDLE_BYTES);
  const busiest = new Set(flows.toSorted((x, y) => y.bytes - x.bytes).slice(0, MOST_FLOWS));
  return flows.filter((flow) => busiest.has(flow));
}

// Returns the point that is some of the way along a link, and some pixels to its right.
function along({ places }, from, to, share, aside) {
  const [p, q] = [places.get(from), places.get(to)];
  const [dx, dy] = [q.x - p.x, q.y - p.y];
  const scale = aside / Math.hypot(dx, dy);
  return [p.x + dx * share - dy * scale, p.y + dy * share + dx * scale].map((n) => Number(n.toFixed(1)));
}

// Between dots a link bends inwards, so that one between neighbours clears the ring.
function path(layout, from, to, aside = 0) {
  const [start, middle, end] = [0, 0.5, 1].map((share) => along(layout, from, to, share, aside));
  if (layout.card) return `M${start}L${end}`;
  const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
  const bend = Math.max(0.4, 0.92 - 0.5 * length / layout.radius);
  return `M${start}Q${middle.map((n) => (n * bend).toFixed(1))} ${end}`;
}

// Each direction keeps to its right. The nearer it is to the peak, the bolder.
function flowLine(layout, { from, to, bytes }, peak) {
  const boldness = Math.sqrt(bytes / peak);
  return h('path.flow', {
    key: `${from}/${to}`,
    d: path(layout, from, to, layout.card ? 7 : 1.5),
    'stroke-width': (layout.card ? 2 + 4 * boldness : 1 + 3.5 * boldness).toFixed(1),
    opacity: layout.card ? 1 : (0.35 + 0.65 * boldness).toFixed(1),
  }, h('title', `${from} → ${to}: ${byteRate(bytes)}`));
}

function flowLabel(layout, { from, to, bytes }) {
  const [[x0, y0], [x1, y1]] = [along(layout, from, to, 0, 0), along(layout, from, to, 1, 0)];
  const degrees = Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI;
  const isBackwards = Math.abs(degrees) > 90;
  const share = layout.places.size === 4 ? 0.36 : 0.5; // clear of where the diagonals cross
  return h('text.flow-label', {
    key: `${from}/${to}`,
    transform: `translate(${along(layout, from, to, share, 24)}) rotate(${(degrees + (isBackwards ? 180 : 0)).toFixed(1)})`,
  }, isBackwards ? `← ${byteRate(bytes)}` : `${byteRate(bytes)} →`);
}

function node(layout, router, isSelected) {
  const { x, y } = layout.places.get(router.id);
  const label = `${router.id}: ${STATE_WORDS[router.state]}`;
  return h('a.node', {
    key: router.id,
    href: hrefWith({ router: isSelected ? null : router.id }),
    class: STATE_TONES[router.state],
    'aria-label': label,
    'aria-current': isSelected && 'true',
    transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})`,
  }, h('title', label), layout.card ? cardShape(layout, router) : dotShape(layout, router, isSelected));
}

function cardShape({ card: { width, height }, labelLength }, router) {
  const traffic = router.messagesIn?.value != null && `${rate(router.messagesIn.value)} in · ${rate(router.messagesOut.value)} out`;
  return [
    h('rect.shape', { x: -width / 2, y: -height / 2, width, height, rx: router.role === 'edge' ? 2 : 12 }),
    h('circle.light', { cx: -width / 2 + 15, cy: -9, r: 4.5 }),
    h('text.id', { y: -9 }, shorten(router.id, labelLength)),
    h('text.detail', { y: 12 }, router.state === 'up' && traffic ? traffic : STATE_WORDS[router.state]),
  ];
}

// Beside its colour, a dot has a mark for its state.
const MARKS = { down: 'M-.45-.45l.9 .9m0-.9l-.9 .9', draining: 'M-.5 0h1', silent: 'M0-.5v.5m0 .45v.05' };

function dotShape({ places, spacing, labelLength }, router, isSelected) {
  const isWell = router.state === 'up';
  const r = Math.min(11, Math.max(2, spacing * 0.26) + (isWell ? 0 : 2.5));
  const { angle } = places.get(router.id);
  const isLeft = Math.cos(angle) < -0.001;
  return [
    h('rect.shape', { x: -r, y: -r, width: 2 * r, height: 2 * r, rx: router.role === 'edge' ? 1 : r }),
    !isWell && h('path.mark', { d: MARKS[router.state], transform: `scale(${r.toFixed(1)})` }),
    (spacing >= LEAST_LABEL_SPACING || !isWell || isSelected) && h('text.id', {
      x: isLeft ? -r - 6 : r + 6,
      'text-anchor': isLeft ? 'end' : 'start',
      transform: `rotate(${(angle * 180 / Math.PI + (isLeft ? 180 : 0)).toFixed(1)})`,
    }, shorten(router.id, labelLength)),
  ];
}
