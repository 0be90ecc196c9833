// One queue: its scheduler, its backlog over time, and its members.

import { getQueues } from '../data/queues.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, duration, number } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { href, route } from '../lib/route.js';
import { badge, card, empty, heading, meter, name, notice, polled, routerLink, tile } from '../parts/basics.js';
import { chart } from '../parts/chart.js';
import { newPager } from '../parts/paging.js';
import { queueBadges, queueKind, queueName, queueParams } from '../parts/queueparts.js';
import { figures, table } from '../parts/table.js';

export const title = 'Queue';
export const subject = ['address', 'queue'];

const OLD_STATUS_MS = 8000; // a scheduler repeats its figures every 5 s

export function open(signal) {
  const { address = '', queue = 'default' } = route.params;
  const poll = new Poll(signal, async (round) => {
    const [found] = (await getQueues({ address, queue }, round)).items;
    return { ...await get('members', { address, queue, after: route.params.after, count: 100 }, round), found };
  }, () => 1000).followRoute(signal);
  const pager = newPager();
  return () => polled(poll, ({ found, items }) => {
    if (!found) return card(null, empty(['There is no queue ', queueName({ address, name: queue })], 'It has no member, and keeps no task.'));
    return [
      heading([queueName(found), ' ', queueBadges(found)], queueKind(found), links(found)),
      found.status_age_ms > OLD_STATUS_MS && notice('warn', `The scheduler last told these figures ${duration(found.status_age_ms)} ago.`),
      tiles(found),
      card('Backlog', chart([
        { label: 'waiting', series: found.history.waiting },
        { label: 'running', series: found.history.running, class: 'second' },
      ])),
      card('Members',
        items.length > 0 ? table('Members', COLUMNS, items) : empty('No member', 'Tasks wait until one joins.'),
        pager(poll, count(found.members, 'member'))),
    ];
  });
}

function links(queue) {
  return [
    queue.ordered && h('a.button', { href: href('lanes', queueParams(queue)) }, 'Lanes'),
    (queue.ordered || queue.stored != null) && h('a.button', { href: href('keys', queueParams(queue)) }, 'Parked keys'),
    h('a.button', { href: href('why', { address: queue.address }) }, 'Why'),
  ];
}

function tiles(q) {
  return h('dl.tiles',
    tile('Scheduler', name(q.scheduler), q.scheduler_router ? ['on ', routerLink(q.scheduler_router)] : 'none', !q.scheduler_router && 'warn'),
    tile('Waiting', number(q.waiting), q.set_aside > 0 ? `${number(q.set_aside)} of them set aside` : 'messages'),
    tile('Running', number(q.running), `at ${count(q.members, 'member')}`),
    tile('Pausing', number(q.pausing), 'before a retry'),
    q.stored != null && tile('Stored', number(q.stored), bytes(q.stored_bytes)),
    q.linger_left_ms != null && tile('Lingering', duration(q.linger_left_ms), 'left for a member to join', 'warn'));
}

function memberState(m) {
  if (m.available == null) return badge('', 'not yet known');
  if (m.available) return badge('good', 'available');
  return m.running + m.overdue >= m.tasks ? badge('info', 'busy') : badge('warn', 'no credit');
}

const COLUMNS = [
  { title: 'Member', cell: (m) => [name(m.name), m.scheduler && [' ', badge('info', 'scheduler')]] },
  { title: 'Router', cell: (m) => routerLink(m.router) },
  { title: 'State', class: 'minor', cell: memberState },
  { title: 'Running', cell: (m) => h('span.gauge', meter(m.running / m.tasks), h('span', `${number(m.running)} of ${number(m.tasks)}`)) },
  figures('Overdue', (m) => m.overdue, { minor: true, hint: 'Slots taken by tasks that timed out' }),
  figures('Weight', (m) => m.weight, { minor: true }),
  figures('Scheduler weight', (m) => m.scheduler_weight, { minor: true }),
];
