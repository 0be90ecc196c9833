// The mesh at a glance: totals, the map, and each router.

import { events } from '../data/events.js';
import { watchMesh } from '../data/mesh.js';
import { queues, stuckIn } from '../data/queues.js';
import { routes } from '../data/routers.js';
import { h } from '../lib/dom.js';
import { byteRate, bytes, count, duration, number, rate } from '../lib/format.js';
import { redraw } from '../lib/redraw.js';
import { href, hrefWith, route } from '../lib/route.js';
import { sum } from '../lib/series.js';
import { compareNames } from '../lib/text.js';
import { badge, card, empty, facts, meter, name, notice, polled, routerLink, tile } from '../parts/basics.js';
import { sparkline } from '../parts/chart.js';
import { eventList } from '../parts/eventlist.js';
import { meshMap, STATE_TONES, STATE_WORDS } from '../parts/map.js';
import { figures, table } from '../parts/table.js';

export const title = 'Mesh';

const stateBadge = (router) => badge(STATE_TONES[router.state], STATE_WORDS[router.state]);

export function open(signal) {
  const present = watchMesh(signal);
  return () => [h('h1.unseen', title), polled(routes, () => {
    const mesh = present();
    const selected = mesh.routers.find((r) => r.id === route.params.router);
    return [
      totals(mesh.routers),
      h('div.beside',
        h('section.card', h('div', { id: 'map' }, meshMap(mesh, selected?.id, mapWidth())), legend()),
        h('div.aside', selected ? routerCard(selected, mesh.links) : recentEvents())),
      card(null, table('Routers', COLUMNS, mesh.routers)),
    ];
  })];
}

// The map is laid out in pixels, so that its text keeps its size. It can be measured only once it is there.
function mapWidth() {
  const width = document.getElementById('map')?.clientWidth;
  if (!width) redraw();
  return width || 800;
}

function totals(routers) {
  const total = (figureOf) => sum(routers.map((r) => r.info && figureOf(r)));
  const inState = (state) => routers.filter((r) => r.state === state).length;
  const troubles = ['down', 'silent', 'draining'].filter(inState);
  const all = queues.data?.items ?? [];
  const scope = queues.data?.next == null ? count(all.length, 'queue') : `the first ${count(all.length, 'queue')}`;
  const stuck = sum(all.map(stuckIn)) ?? 0;
  return h('dl.tiles',
    tile('Routers up', `${inState('up')} of ${routers.length}`,
      troubles.map((state) => `${inState(state)}\u00a0${STATE_WORDS[state]}`).join(', ') || 'none is missing', STATE_TONES[troubles[0]]),
    tile('Messages in', rate(total((r) => r.messagesIn.value)), 'a second'),
    tile('Messages out', rate(total((r) => r.messagesOut.value)), 'a second'),
    tile('Connections', number(total((r) => r.info.connections)), 'of clients'),
    tile('Tasks waiting', number(sum(all.map((q) => q.waiting)) ?? 0), h('a', { href: href('queues') }, `in ${scope}`)),
    tile('Parked or failed', number(stuck), stuck > 0 ? h('a', { href: href('keys') }, 'retry or skip') : 'nothing to mend', stuck > 0 && 'warn'));
}

function legend() {
  return h('p.legend',
    h('span', h('span.lamp.good'), 'up'),
    h('span', h('span.lamp.warn'), 'draining or not answering'),
    h('span', h('span.lamp.bad'), 'down'),
    h('span', h('span.sample.traffic'), 'traffic'),
    h('span', h('span.sample'), 'link'));
}

function recentEvents() {
  return card(['Latest events', h('a', { href: href('events') }, 'All')],
    events.length > 0
      ? h('div.scroller', eventList(events.slice(0, 20), { inFull: false }))
      : empty('Nothing yet', 'Events appear here as they happen.'));
}

function routerCard(router, links) {
  const { id, info } = router;
  const own = links
    .filter((link) => !link.isDown && (link.a === id || link.b === id))
    .map(({ a, b, cost, forth, back }) => (a === id ? { id: b, cost, sent: forth, received: back } : { id: a, cost, sent: back, received: forth }))
    .sort((x, y) => compareNames(x.id, y.id));
  return card([h('span', name(id), ' ', stateBadge(router)), h('a', { href: hrefWith({ router: null }) }, 'Close')],
    h('div.scroller',
      router.error && notice('warn', router.error),
      router.state === 'down' && notice('bad', 'There is no route to this router. It stays listed for about a minute.'),
      router.rules_differ && notice('warn', 'Its [[address]] tables differ from those of the router that serves this page.'),
      facts(
        ['Role', [router.role, router.zone && [' in ', name(router.zone)]]],
        router.next_hop && ['Route', [`cost ${router.cost}, by `, name(router.next_hop)]],
        info && ['Version', info.version],
        info && ['Memory', `${bytes(info.memory_bytes)} of ${bytes(info.memory_limit_bytes)}`],
        info && ['Addresses', h('a', { href: href('addresses', { router: id }) }, number(info.addresses))],
        info && ['Undelivered', number(info.undelivered)],
        info && ['In doubt', number(info.in_doubt)]),
      own.length > 0 && table('Mesh links', LINK_COLUMNS, own)));
}

const LINK_COLUMNS = [
  { title: 'Link to', cell: (link) => routerLink(link.id) },
  figures('Cost', (link) => link.cost),
  figures('Sent', (link) => link.sent, { format: byteRate }),
  figures('Received', (link) => link.received, { format: byteRate }),
];

const COLUMNS = [
  {
    title: 'Router',
    cell: (r) => [
      h('a', { href: hrefWith({ router: r.id }), onclick: () => scrollTo(0, 0) }, name(r.id)),
      h('span.muted.minor', r.self && ' (this one)', r.role === 'edge' && ' edge', r.zone && [' in ', name(r.zone)]),
    ],
  },
  { title: 'State', cell: (r) => h('span.badges', stateBadge(r), r.rules_differ && badge('warn', 'rules differ')) },
  { title: 'Trend', class: 'minor', cell: (r) => r.info && sparkline(r.messagesIn.history) },
  figures('In/s', (r) => r.messagesIn?.value, { format: rate }),
  figures('Out/s', (r) => r.messagesOut?.value, { format: rate }),
  figures('Connections', (r) => r.info?.connections, { minor: true }),
  figures('Addresses', (r) => r.info?.addresses, { minor: true }),
  { title: 'Memory', class: 'minor', hint: 'What buffered messages take of memory_limit', cell: ({ info }) => info && memory(info) },
  figures('Uptime', (r) => r.info?.uptime_ms, { format: duration, minor: true }),
];

function memory({ memory_bytes: used, memory_limit_bytes: limit }) {
  return h('span.gauge', meter(used / limit, used > 0.8 * limit && 'warn'), h('span', bytes(used)));
}
