// Every queue of the mesh.

import { getQueues, queueKey } from '../data/queues.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { route } from '../lib/route.js';
import { card, empty, heading, name, polled } from '../parts/basics.js';
import { sparkline } from '../parts/chart.js';
import { newPager, partialNotices } from '../parts/paging.js';
import { queueBadges, queueKind, queueLink } from '../parts/queueparts.js';
import { figures, table } from '../parts/table.js';

export const title = 'Queues';

export function open(signal) {
  const poll = new Poll(signal, (round) => getQueues({ after: route.params.after, count: 50 }, round)).followRoute(signal);
  const pager = newPager();
  return () => [
    heading(title, 'In the whole mesh. Choose one to see its members and its backlog.'),
    polled(poll, (page) => [
      partialNotices(page),
      card(null,
        page.items.length > 0
          ? table(title, COLUMNS, page.items, queueKey)
          : empty('No queue', 'A queue is listed once a member joins it, as with “signalbox work ADDRESS -- COMMAND”.'),
        pager(poll, `${count(page.items.length, 'queue')} shown`)),
    ]),
  ];
}

const COLUMNS = [
  { title: 'Queue', cell: (q) => [queueLink(q), h('p.muted.small', queueKind(q))] },
  { title: 'State', cell: queueBadges },
  { title: 'Scheduler', class: 'minor', cell: (q) => [name(q.scheduler), q.scheduler_router && h('span.muted', ' on ', name(q.scheduler_router))] },
  figures('Members', (q) => q.members, { minor: true }),
  figures('Running', (q) => q.running, { minor: true }),
  figures('Waiting', (q) => q.waiting),
  { title: 'Trend', class: 'minor', cell: (q) => sparkline(q.history.waiting) },
];
