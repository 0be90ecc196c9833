// Controls that choose which rows the router is asked for. Their state is in the URL.

import { routes } from '../data/routers.js';
import { session } from '../data/session.js';
import { h } from '../lib/dom.js';
import { adjust, hrefWith, route } from '../lib/route.js';
import { button, name, notice } from './basics.js';

const TYPING_PAUSE_MS = 200;

/** Returns a function that describes the buttons under a listing. The API pages only forwards, so it keeps the way back. */
export function newPager() {
  const previous = new Map();
  return (poll, summary) => {
    const { after } = route.params;
    const { next } = poll.data;
    if (poll.data.items.length === 0 && after == null) return null;
    const turnTo = (cursor) => adjust({ after: cursor });
    const forward = () => {
      if (poll.isOutdated) return;
      previous.set(String(next), after);
      turnTo(next);
    };
    return h('div.pager',
      h('span.muted', summary),
      (after != null || next != null) && [
        button('First', { disabled: after == null, onclick: () => turnTo(null) }),
        button('Previous', { disabled: !previous.has(after), onclick: () => turnTo(previous.get(after)) }),
        button('Next', { disabled: next == null, onclick: forward }),
      ]);
  };
}

/** Returns a function that describes a search box for a parameter. */
export function newFilter(signal, param, label) {
  let timer;
  signal.addEventListener('abort', () => clearTimeout(timer));
  const oninput = ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => adjust({ [param]: target.value, after: null }), TYPING_PAUSE_MS);
  };
  return () => h('input', {
    type: 'search', 'aria-label': label, placeholder: label, spellcheck: 'false', autocapitalize: 'off', value: route.params[param] ?? '', oninput,
  });
}

export const chosenRouter = () => route.params.router ?? session.data.router;

export function routerChooser() {
  const chosen = chosenRouter();
  const known = routes.data ?? [];
  const choices = known.some((r) => r.id === chosen) ? known : [{ id: chosen, reachable: !routes.data }, ...known];
  return h('label', 'Router',
    h('select', { onchange: ({ target }) => adjust({ router: target.value, after: null }) },
      choices.map((r) => h('option', { key: r.id, value: r.id, selected: r.id === chosen }, r.id, !r.reachable && ' (down)'))));
}

/** Says which queues a page does not list in full, and where the rest is. */
export function partialNotices({ partial = [] }) {
  return partial.slice(0, 5).map(({ address, scheduler_router: router, scattered }) => {
    if (scattered) return notice('info', name(address), ' has no member, so each router lists only what its own senders sent.');
    return notice('info', name(address), ' has more than this router lists. ',
      router && router !== chosenRouter() && h('a', { href: hrefWith({ router, after: null }) }, 'Ask its scheduler’s router'));
  });
}
