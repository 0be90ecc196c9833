// The event feed.

import { events, isListening, MAX_EVENTS } from '../data/events.js';
import { route } from '../lib/route.js';
import { badge, card, empty, heading } from '../parts/basics.js';
import { eventList } from '../parts/eventlist.js';
import { newFilter } from '../parts/paging.js';

export const title = 'Events';

export function open(signal) {
  const filter = newFilter(signal, 'contains', 'Filter events');
  return () => {
    const wanted = route.params.contains?.toLowerCase() ?? '';
    const shown = events.filter(({ time, serial, ...fields }) => Object.values(fields).join(' ').toLowerCase().includes(wanted));
    return [
      heading([title, ' ', isListening() ? badge('good', 'live') : badge('warn', 'connecting')],
        `The latest ${MAX_EVENTS} since this page was opened, newest first.`, filter()),
      card(null, shown.length > 0 ? eventList(shown, { inFull: true }) : nothing()),
    ];
  };
}

function nothing() {
  if (events.length > 0) return empty('No event matches the filter');
  return empty('Nothing has happened yet', 'Routers that come and go, new schedulers, failed tasks and parked keys appear here.');
}
