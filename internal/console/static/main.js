// Opens the view that the URL names, and keeps the page drawn.

import { watchEvents } from './data/events.js';
import { watchQueues } from './data/queues.js';
import { watchRoutes } from './data/routers.js';
import { mayRead, session, whileSignedIn } from './data/session.js';
import { h, patch } from './lib/dom.js';
import { drawWith, redraw } from './lib/redraw.js';
import { route } from './lib/route.js';
import { empty } from './parts/basics.js';
import { connectionBanner, gate, header } from './parts/shell.js';
import * as addresses from './views/addresses.js';
import * as events from './views/events.js';
import * as keys from './views/keys.js';
import * as lanes from './views/lanes.js';
import * as mesh from './views/mesh.js';
import * as queue from './views/queue.js';
import * as queues from './views/queues.js';
import * as why from './views/why.js';

// A view has a title, and open(signal), which returns the function that describes it. It is opened
// afresh when one of the parameters in its subject changes, and follows the others by itself.
const VIEWS = new Map(Object.entries({ mesh, addresses, queues, queue, lanes, keys, why, events }));
const NO_VIEW = { title: 'Not found', open: () => () => empty('There is no such page', 'Choose a view above.') };

let watching = null; // ends what is gathered for all views
let current = null;

function followRights() {
  if (mayRead() && !watching) {
    watching = new AbortController();
    const signal = AbortSignal.any([watching.signal, whileSignedIn]);
    for (const watch of [watchRoutes, watchQueues, watchEvents]) watch(signal);
  } else if (!mayRead() && watching) {
    watching.abort();
    watching = current = null;
  }
}

function followRoute() {
  const view = VIEWS.get(route.view) ?? NO_VIEW;
  const key = JSON.stringify([route.view, view.subject?.map((name) => route.params[name])]);
  if (!watching || key === current?.key) return;
  current?.end.abort();
  const end = new AbortController();
  const describe = view.open(AbortSignal.any([end.signal, watching.signal, whileSignedIn]));
  current = { key, end, describe, title: view.title };
  scrollTo(0, 0);
}

function draw() {
  followRights();
  followRoute();
  const isOpen = current && !whileSignedIn.aborted;
  document.title = [current?.title, session.data?.router, 'Signalbox'].filter(Boolean).join(' · ');
  patch(document.getElementById('app'),
    header(),
    isOpen && connectionBanner(),
    h('main', { key: route.view, tabindex: -1, class: isOpen && session.error && 'stale' }, isOpen ? current.describe() : gate()));
}

// A link that leads to another view goes with its own, so the keyboard carries on from the top of the new one.
function drawAndKeepFocus() {
  const wasInView = document.activeElement.closest('main');
  draw();
  if (wasInView && !wasInView.isConnected) document.querySelector('main').focus({ preventScroll: true });
}

route.addEventListener('change', followRoute);
whileSignedIn.addEventListener('abort', redraw);
addEventListener('resize', redraw);
drawWith(drawAndKeepFocus);
