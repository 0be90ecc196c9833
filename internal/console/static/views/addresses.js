// One router's addresses. It pages and filters them, so their number does not matter here.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number, rate } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { href, route } from '../lib/route.js';
import { rateKeeper } from '../lib/series.js';
import { badge, card, empty, heading, name, polled } from '../parts/basics.js';
import { sparkline } from '../parts/chart.js';
import { chosenRouter, newFilter, newPager, routerChooser } from '../parts/paging.js';
import { figures, table } from '../parts/table.js';

export const title = 'Addresses';
export const subject = ['router'];

const PAGE_SIZE = 50;

export function open(signal) {
  const withRates = rateKeeper('messages_in', 'messages_out');
  const poll = new Poll(signal, async (round) => {
    const { router, contains, after } = route.params;
    const [info] = (await get('router', { router }, round)).items;
    const page = await get('addresses', { router, contains, after, count: PAGE_SIZE }, round);
    return { ...page, items: withRates(page.items), total: info.addresses, contains };
  }).followRoute(signal);
  const filter = newFilter(signal, 'contains', 'Filter by name');
  const pager = newPager();
  return () => [
    heading(title, ['In use on ', name(chosenRouter()), ', oldest first. Choose one to see where its messages go.'], filter(), routerChooser()),
    polled(poll, ({ items, next, total, contains }) => card(null,
      items.length > 0 ? table(title, COLUMNS, items) : nothing(contains),
      pager(poll, summary(items.length, total, next == null && !contains && !route.params.after)))),
  ];
}

const summary = (shown, total, isAll) =>
  (isAll ? count(shown, 'address', 'addresses') : `${number(shown)} shown of ${number(total)}`);

function nothing(contains) {
  if (route.params.after) return empty('No more addresses');
  if (contains) return empty(['No address contains “', name(contains), '”'], 'The filter heeds letter case. Another router may have it.');
  return empty('No address is in use', 'An address is listed while a link or a message uses it.');
}

function delivery(a) {
  if (a.queues > 0) return a.queues === 1 ? 'queue' : count(a.queues, 'queue');
  return a.fanout === 'multiple' ? a.fanout : `${a.fanout}, ${a.bias}`;
}

const isUnserved = (a) => a.consumers + a.members === 0 && a.senders + a.waiting + a.tasks > 0 && !a.address.includes('$');

const COLUMNS = [
  {
    title: 'Address',
    class: 'wide',
    cell: (a) => [
      h('a', { href: href('why', { address: a.address, router: route.params.router }) }, name(a.address)),
      isUnserved(a) && [' ', badge('warn', 'no consumer')],
    ],
  },
  { title: 'Delivery', class: 'minor', cell: (a) => h('span.muted', { title: `By the rule ${a.rule}` }, delivery(a)) },
  { title: 'Trend', class: 'minor', cell: (a) => sparkline(a.rates.messages_in.history) },
  figures('In/s', (a) => a.rates.messages_in.value, { format: rate }),
  figures('Out/s', (a) => a.rates.messages_out.value, { format: rate, minor: true }),
  figures('Senders', (a) => a.senders, { minor: true, hint: 'On this router' }),
  figures('Consumers', (a) => a.consumers + a.members, { hint: 'In the whole mesh, with the members of queues' }),
  figures('Waiting', (a) => a.waiting + a.tasks, { hint: 'Messages that no consumer has taken, and tasks that are not complete' }),
  figures('Failed', (a) => a.rejected + a.undelivered + a.in_doubt + a.lost, { minor: true, hint: 'Rejected, undelivered, in doubt or lost so far' }),
];
