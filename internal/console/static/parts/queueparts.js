// How a queue is named and judged, in every view.

import { isSwitching } from '../data/queues.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { href } from '../lib/route.js';
import { badge, name } from './basics.js';

const STATES = {
  serving: ['good', 'serving'],
  'no-member': ['bad', 'no member'],
  failover: ['warn', 'failing over'],
  recovering: ['warn', 'recovering'],
  'no-quorum': ['bad', 'no quorum'],
};

export const queueName = (queue) => [name(queue.address), queue.name !== 'default' && [' / ', name(queue.name)]];

export const queueParams = (queue) => ({ address: queue.address, queue: queue.name });

export const queueLink = (queue) => h('a', { href: href('queue', queueParams(queue)) }, queueName(queue));

/** Returns the queue's state, and links to whatever in it wants a look. */
export function queueBadges(queue) {
  const link = (view, tone, text) => h('a.badge', { class: tone, href: href(view, queueParams(queue)) }, text);
  return h('span.badges',
    badge(...STATES[queue.state] ?? ['', queue.state]),
    isSwitching(queue) && link('lanes', 'info', 'switching lanes'),
    queue.parked_keys > 0 && link('keys', 'warn', `${number(queue.parked_keys)} parked`),
    queue.blocked_keys > 0 && link('keys', 'warn', `${number(queue.blocked_keys)} blocked`),
    queue.held_keys > 0 && link('keys', '', `${number(queue.held_keys)} held`),
    queue.failed > 0 && link('keys', 'bad', `${number(queue.failed)} failed`));
}

export const laneCount = (queue) => (queue.lanes === 0 ? 'a lane for each key' : count(queue.lanes, 'lane'));

export const queueKind = (queue) =>
  [queue.ordered ? `Ordered, ${laneCount(queue)}` : 'Unordered', queue.stored != null && 'stored'].filter(Boolean).join(', ');
