// The mesh as a whole, put together from what each router says of itself.

import { MAX_COUNT } from '../lib/api.js';
import { Rate } from '../lib/series.js';
import { routes, Survey } from './routers.js';

/** Returns a function that gives the present {routers, links}. */
export function watchMesh(signal) {
  const survey = new Survey(signal, newLoader);
  const lastPeers = new Map(); // outlives a router, so that its broken links can be shown
  return () => {
    const routers = routes.data.map((route) => describe(route, survey.of(route.id)));
    for (const r of routers) {
      if (r.neighbours) lastPeers.set(r.id, r.neighbours.map((n) => n.id));
    }
    for (const id of lastPeers.keys()) {
      if (!routers.some((r) => r.id === id)) lastPeers.delete(id);
    }
    return { routers, links: linksOf(routers, lastPeers) };
  };
}

function newLoader() {
  const [messagesIn, messagesOut] = [new Rate(), new Rate()];
  let links = new Map();
  return async (get) => {
    const [info] = (await get('router')).items;
    messagesIn.add(info.messages_in);
    messagesOut.add(info.messages_out);
    const { items } = await get('neighbours', { count: MAX_COUNT });
    links = new Map(items.map(({ id, cost, bytes_in, bytes_out }) => {
      const { received = new Rate(), sent = new Rate() } = links.get(id) ?? {};
      return [id, { id, cost, received: received.add(bytes_in), sent: sent.add(bytes_out) }];
    }));
    return { info, messagesIn, messagesOut, neighbours: [...links.values()] };
  };
}

// The state is up, draining, silent (in reach, but it does not answer) or down.
function describe(route, poll) {
  if (!route.reachable) return { ...route, state: 'down' };
  const state = route.draining ? 'draining' : 'up';
  if (poll?.error) return { ...route, state: poll.error.status === 403 ? state : 'silent', error: poll.error.message };
  return { ...route, ...poll?.data, state };
}

// A link is {key, a, b, cost, forth, back, isDown}, with the bytes a second from a to b, and back.
function linksOf(routers, lastPeers) {
  const byID = new Map(routers.map((r) => [r.id, r]));
  const links = new Map();
  const between = (one, other) => {
    const [a, b] = [one, other].sort();
    const key = `${a}/${b}`; // no id has a slash
    if (!links.has(key)) links.set(key, { key, a, b, isDown: [a, b].some((id) => byID.get(id).state === 'down') });
    return links.get(key);
  };
  for (const r of routers) {
    for (const peer of lastPeers.get(r.id) ?? []) {
      if (byID.has(peer)) between(r.id, peer);
    }
    for (const n of r.neighbours?.filter(({ id }) => byID.has(id)) ?? []) {
      const link = between(r.id, n.id);
      const [out, home] = link.a === r.id ? ['forth', 'back'] : ['back', 'forth'];
      link.cost = n.cost;
      if (link.isDown) continue;
      link[out] = n.sent.value ?? link[out]; // the sender knows best
      link[home] ??= n.received.value;
    }
  }
  return [...links.values()];
}
