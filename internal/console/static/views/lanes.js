// The lanes of an ordered queue, and how far a switch between two sets of them has come.

import { getQueues, isSwitching, queueKey, queues } from '../data/queues.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { adjust, route } from '../lib/route.js';
import { card, empty, heading, meter, name, polled } from '../parts/basics.js';
import { newPager, partialNotices } from '../parts/paging.js';
import { laneCount, queueLink, queueParams } from '../parts/queueparts.js';
import { figures, table } from '../parts/table.js';

export const title = 'Lanes';
export const subject = ['address', 'queue'];

const orderedQueues = () => queues.data?.items.filter((q) => q.ordered) ?? [];

export function open(signal) {
  const { address, queue = 'default' } = route.params;
  if (!address) return chooseForUser;
  const poll = new Poll(signal, async (round) => {
    const { router, after } = route.params;
    const [found] = (await getQueues({ address, queue }, round)).items;
    return { ...await get('lanes', { address, queue, router, after, count: 256 }, round), found };
  }, () => 1000).followRoute(signal);
  const pager = newPager();
  return () => [
    heading(title, ['Of ', queueLink({ address, name: queue }), '. A lane runs one task at a time.'], chooser({ address, name: queue })),
    polled(poll, (page) => {
      if (!page.found?.ordered) return card(null, empty('There is no such ordered queue'));
      return [
        switchCard(page.found),
        partialNotices(page),
        laneSets(page),
        (page.next != null || route.params.after != null) && pager(poll, `${count(page.items.length, 'lane')} shown`),
      ];
    }),
  ];
}

// With no queue in the URL, goes on to one that is switching, or else to the first.
function chooseForUser() {
  const choice = orderedQueues().find(isSwitching) ?? orderedQueues()[0];
  if (choice) queueMicrotask(() => adjust(queueParams(choice)));
  return [
    heading(title),
    polled(queues, () => !choice && card(null, empty('No ordered queue', 'Only a queue with ordered = true has lanes.'))),
  ];
}

function chooser(chosen) {
  const known = orderedQueues();
  const choices = known.some((q) => queueKey(q) === queueKey(chosen)) ? known : [chosen, ...known];
  const onchange = ({ target }) => adjust({ ...queueParams(choices[target.selectedIndex]), router: null, after: null });
  return h('label', 'Queue', h('select', { onchange }, choices.map((q) =>
    h('option', { key: queueKey(q), selected: queueKey(q) === queueKey(chosen) }, q.address, q.name !== 'default' && ` / ${q.name}`))));
}

function switchCard(queue) {
  if (!isSwitching(queue)) {
    return card('No switch is under way',
      h('p.padded.muted', `The queue has ${laneCount(queue)}. “signalbox queue ADDRESS lanes N” changes that while traffic flows.`));
  }
  const { stop_entries: left, history: { mostStops } } = queue;
  const done = mostStops > 0 ? 1 - left / mostStops : 0;
  return card([`Switching to ${laneCount(queue)}`, h('span.muted', queue.switch)],
    h('div.padded.progress',
      h('div', { role: 'progressbar', 'aria-label': 'Keys that have moved', 'aria-valuenow': Math.round(done * 100) }, meter(done)),
      h('p', h('strong', `${number(left)} of ${count(mostStops, 'key')}`), ' still to move. ',
        h('span.muted', 'A key moves when its messages in the old lanes are complete, so its order holds.'))));
}

function laneSets({ found, items }) {
  if (items.length === 0) {
    return card(null, empty('No lane to show', found.members === 0 ? 'The queue has no member.' : 'No key has messages now.'));
  }
  const columns = laneColumns(Math.max(10, ...items.map((lane) => lane.waiting)));
  const set = (which, label) => {
    const lanes = items.filter((lane) => lane.set === which);
    return lanes.length > 0 && h('section.card', { class: which }, h('h2', label), table(label, columns, lanes));
  };
  return h('div.halves', set('old', 'Old lanes, draining'), set('current', isSwitching(found) ? 'New lanes' : 'Lanes'));
}

const laneColumns = (longest) => [
  { title: 'Lane', cell: (lane) => lane.lane ?? name(lane.key) },
  { title: 'Waiting', class: 'wide', cell: (lane) => h('span.gauge.long', meter(lane.waiting / longest), h('span', number(lane.waiting))) },
  figures('Keys', (lane) => lane.keys),
  figures('Running', (lane) => lane.running, { minor: true }),
  { title: 'Member', class: 'member', cell: (lane) => (lane.member == null ? h('span.muted', 'idle') : name(lane.member)) },
];
