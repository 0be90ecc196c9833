// The place in the console, which is all in the URL: #/view?name=value.

import { redraw } from './redraw.js';

/** Dispatches "change". */
export const route = Object.assign(new EventTarget(), read());

function read() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view: view || 'mesh', params: Object.fromEntries(new URLSearchParams(query)) };
}

function follow() {
  Object.assign(route, read());
  route.dispatchEvent(new Event('change'));
  redraw();
}
addEventListener('hashchange', follow);

/** Returns a query string, with its "?", of the parameters that have a value. */
export function queryString(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value != null && value !== '')));
  return query && `?${query}`;
}

export const href = (view, params = {}) => `#/${view}${queryString(params)}`;

/** Returns the link to this view with some parameters changed. */
export const hrefWith = (changes) => href(route.view, { ...route.params, ...changes });

/** Changes some parameters without adding to the browser's history. */
export function adjust(changes) {
  history.replaceState(null, '', hrefWith(changes));
  follow();
}
