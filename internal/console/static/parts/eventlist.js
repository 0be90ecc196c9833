// Events in words.

import { h } from '../lib/dom.js';
import { timeOfDay } from '../lib/format.js';
import { addressLink, name, routerLink } from './basics.js';
import { queueLink } from './queueparts.js';

const inQueue = (e) => queueLink({ address: e.address, name: e.queue });
const atMember = (e) => e.member && [' at ', name(e.member)];
const SWITCH_WORDS = { started: 'has started', active: 'is active', inactive: 'has ended' };

// Each returns a tone and a sentence.
const WORDING = new Map(Object.entries({
  'router-joined': (e) => ['good', 'Router ', routerLink(e.peer), ' came into reach'],
  'router-left': (e) => ['bad', 'Router ', routerLink(e.peer), ' went out of reach'],
  'consumer-stalled': (e) => ['warn', 'Consumer ', name(e.consumer), ' of ', addressLink(e.address), ' stalled, and was detached'],
  'scheduler-changed': (e) => ['info', name(e.member), ' became the scheduler of ', inQueue(e)],
  'task-reassigned': (e) => ['', 'A task of ', inQueue(e), ' waits again', e.attempt && ` after attempt ${e.attempt}`, atMember(e)],
  'task-failed': (e) => ['bad', 'A task of ', inQueue(e), ' failed for good', atMember(e)],
  'key-parked': (e) => ['warn', 'Key ', name(e.key), ' of ', inQueue(e), ' was parked'],
  'key-blocked': (e) => ['warn', 'Key ', name(e.key), ' of ', inQueue(e), ' was blocked'],
  'switch-changed': (e) => ['info', 'The lane switch of ', inQueue(e), ' ', SWITCH_WORDS[e.switch] ?? e.switch],
  gap: () => ['', 'The feed was interrupted, so events before this may be missing'],
}));

// A newer router of the mesh may tell of events that this console does not know.
const unknown = (e) => ['', name(e.event), e.address && [' on ', addressLink(e.address)]];

export function eventList(events, { inFull }) {
  return h('ol.events', events.map((e) => {
    const [tone, ...sentence] = (WORDING.get(e.event) ?? unknown)(e);
    return h('li', { key: e.serial },
      h('time', { datetime: e.time, title: e.time }, timeOfDay(e.time)),
      h('span.lamp', { class: tone }),
      h('div', h('p', sentence), inFull && (e.cause || e.task) && h('p.muted', details(e))),
      inFull && e.router && h('span.muted.minor', e.event, ' · ', name(e.router)));
  }));
}

const details = (e) => [e.task && ['task ', name(e.task)], e.task && e.cause && ': ', e.cause && name(e.cause)];
