// The keys and tasks that cannot go on without an operator, and the buttons that mend them.

import { queues } from '../data/queues.js';
import { whyReadOnly } from '../data/session.js';
import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, duration } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { redraw } from '../lib/redraw.js';
import { href, route } from '../lib/route.js';
import { badge, button, card, empty, heading, name, notice, polled } from '../parts/basics.js';
import { confirmAction, toast } from '../parts/dialogs.js';
import { newPager, partialNotices, routerChooser } from '../parts/paging.js';
import { queueLink, queueName } from '../parts/queueparts.js';

export const title = 'Parked keys';
export const subject = ['address', 'queue'];

// A held key has no action: only the hold that it matches can be lifted.
const STATES = {
  parked: { tone: 'warn', actions: ['Retry', 'Skip'] },
  failed: { tone: 'bad', actions: ['Retry', 'Skip'] },
  stopped: { tone: 'warn', actions: ['Retry'] },
  blocked: { tone: 'bad', actions: ['Resume'] },
};

export function open(signal) {
  const { address, queue } = route.params;
  const poll = new Poll(signal, (round) => {
    const { router, after } = route.params;
    return get('keys', { address, queue, router, after, count: 50 }, round);
  }).followRoute(signal);
  const pager = newPager();
  const scope = address
    ? ['Of ', queueLink({ address, name: queue ?? 'default' }), '. ', h('a', { href: href('keys') }, 'Show those of all queues')]
    : 'Keys that are parked, blocked, stopped or held, and stored tasks that have failed.';
  return () => [
    heading(title, scope, (poll.data?.partial?.length > 0 || route.params.router != null) && routerChooser()),
    whyReadOnly() && notice('info', whyReadOnly()),
    polled(poll, (page) => [
      partialNotices(page),
      card(null,
        page.items.length > 0
          ? h('ul.keys', page.items.map((row) => item(row, poll)))
          : empty('Nothing is held up', 'A key is listed here when one of its messages has failed for good.'),
        pager(poll, `${page.items.length} shown`)),
    ]),
  ];
}

const queueOf = (row) => ({ address: row.address, name: row.queue });
const labelOf = (row) => row.key ?? row.task;
const underWay = new Set(); // the ids of the rows whose command has had no answer yet

function item(row, poll) {
  const { tone, actions = [] } = STATES[row.state] ?? {};
  const head = [['task', row.task], ['message id', row.message_id], ['subject', row.subject]].filter(([, value]) => value != null);
  return h('li', { key: row.id },
    h('div',
      h('h2', name(labelOf(row)), ' ', badge(tone, row.state)),
      h('p.muted', 'In ', queueLink(queueOf(row)), ' for ', h('time', { datetime: row.since, title: row.since }, duration(row.age_ms)),
        `, with ${count(row.messages, 'message')}`),
      row.error && h('p.cause', name(row.error)),
      actions.length > 0 && whyInexact(row) && h('p.muted', whyInexact(row)),
      h('p.muted.small', head.map(([label, value], i) => [i > 0 && ' · ', label, ' ', name(value)]))),
    h('div.controls', actions.map((action) => button(action, {
      class: action !== 'Skip' && 'primary',
      'aria-label': `${action} ${labelOf(row)}`,
      disabled: whyReadOnly() ?? whyInexact(row) ?? underWay.has(row.id),
      onclick: () => act(action, row, poll),
    }))));
}

// The API takes a pattern. Escaping will not do: a pattern also matches the key that equals it.
const WILDCARD = /[*?\\]/;
// A NUL cannot be sent, and U+FFFD may stand for a byte that is not UTF-8.
const UNSPELLABLE = /[\0\ufffd]/;
const TASK_ID = /\/[0-9a-f]{16}$/;

// Returns what names this row and no other, or null. The id of a parked task stands for its key.
function target(row) {
  const label = row.state === 'failed' ? row.task : row.key;
  if (WILDCARD.test(label)) return null;
  if (row.state === 'failed' || !(UNSPELLABLE.test(label) || TASK_ID.test(label))) return label;
  return row.state === 'parked' && row.task != null && !WILDCARD.test(row.task) ? row.task : null;
}

const whyInexact = (row) => (target(row) == null
  ? 'A command for this name could act on others too. Use the command line: signalbox why, with the address, shows how.'
  : null);

const confirmSkip = (row) => confirmAction('Skip this message?', [
  h('p', row.state === 'failed' ? 'The failed task ' : 'The first message of the key ', h('strong', name(labelOf(row))), ' in ', queueName(queueOf(row)),
    ' is given up. It goes to the queue’s dead letter address, or is dropped if there is none.'),
  h('p.muted', 'This cannot be undone.'),
], 'Skip');

async function act(action, row, poll) {
  if (underWay.has(row.id) || (action === 'Skip' && !await confirmSkip(row))) return;
  underWay.add(row.id);
  redraw();
  try {
    const { summary } = await post(`queues/${action.toLowerCase()}`, { address: row.address, queue: row.queue, key: target(row) });
    toast('good', [name(labelOf(row)), ': ', summary]);
  } catch (error) {
    toast('bad', [action, ' of ', name(labelOf(row)), error.status === 0 ? ' may or may not have been done: ' : ' failed: ', error.message]);
  }
  underWay.delete(row.id);
  redraw();
  poll.refresh();
  queues.refresh();
}
