// What surrounds every view.

import { queues, stuckIn } from '../data/queues.js';
import { routes } from '../data/routers.js';
import { allowsWriting, heardAt, session, signIn, whileSignedIn } from '../data/session.js';
import { h } from '../lib/dom.js';
import { number, timeOfDay } from '../lib/format.js';
import { href, route } from '../lib/route.js';
import { sum } from '../lib/series.js';
import { button, empty, loading, name } from './basics.js';
import { toast } from './dialogs.js';
import { themeButton } from './theme.js';

export function header() {
  const down = routes?.data?.filter((r) => !r.reachable).length;
  const stuck = sum(queues?.data?.items.map(stuckIn) ?? []);
  return h('header.top',
    h('button.skip', { onclick: () => document.querySelector('main').focus() }, 'Skip to the content'),
    h('a.brand', { href: href('mesh') }, h('img', { src: 'icon.svg', alt: '' }), 'Signalbox'),
    h('nav', { 'aria-label': 'Views' },
      tab('mesh', 'Mesh', down > 0 && h('span.count.bad', { title: 'Routers that are down' }, number(down))),
      tab('addresses', 'Addresses'),
      tab('queues', 'Queues'),
      tab('lanes', 'Lanes'),
      tab('keys', 'Parked keys', stuck > 0 && h('span.count.warn', { title: 'Waiting for an operator' }, number(stuck))),
      tab('why', 'Why'),
      tab('events', 'Events')),
    session.data && identity(session.data),
    themeButton());
}

function tab(view, ...label) {
  const isCurrent = view === (route.view === 'queue' ? 'queues' : route.view);
  return h('a', { href: href(view), 'aria-current': isCurrent && 'page' }, label);
}

function identity({ router, user, manage }) {
  return h('span.identity', { title: `This page talks to the router ${router}` },
    h('span.lamp', { class: session.error ? 'bad' : 'good' }),
    name(router),
    user && h('span.muted', name(user)),
    manage === 'read' && h('span.muted.minor', 'read-only'),
    !user && !allowsWriting(manage) && signInButton());
}

const signInButton = () =>
  button('Sign in', { onclick: () => signIn().catch((error) => toast('bad', `Not signed in: ${error.message}`)) });

export function connectionBanner() {
  return session.error && h('p.banner', { role: 'alert' },
    h('strong', 'Disconnected: '), session.error.message,
    `. The figures are those of ${timeOfDay(heardAt)}. Trying again…`);
}

/** Stands in for the view while there can be none. */
export function gate() {
  if (whileSignedIn.aborted) {
    return empty('This router asks who you are', signInButton());
  }
  if (session.error) return empty('The console cannot start', `${session.error.message}. Trying again…`);
  if (!session.data) return loading();
  return empty('You may not see this router', 'The console needs a [[user]] with manage = "read" or more.');
}
