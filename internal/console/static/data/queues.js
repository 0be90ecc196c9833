// The history of queues. It is gathered whichever view is open, so that a chart has a past when it is wanted.

import { get, MAX_COUNT } from '../lib/api.js';
import { Poll } from '../lib/poll.js';
import { KEPT_MS, Series } from '../lib/series.js';

const histories = new Map();

/** A Poll of the first page of queues. */
export let queues;

export function watchQueues(signal) {
  queues = new Poll(signal, (round) => getQueues({ count: MAX_COUNT }, round), () => 2000);
}

/** Gets a page of queues, each with its history: {waiting, running, mostStops}. */
export async function getQueues(params, signal) {
  const page = await get('queues', params, signal);
  const now = Date.now();
  for (const queue of page.items) queue.history = record(queue, now);
  for (const [key, { seenAt }] of histories) {
    if (now - seenAt > KEPT_MS) histories.delete(key);
  }
  return page;
}

function record(queue, now) {
  const history = histories.get(queueKey(queue)) ?? { waiting: new Series(), running: new Series(), mostStops: 0 };
  history.waiting.add(queue.waiting, now);
  history.running.add(queue.running, now);
  // A router tells only how many stop entries are left, so progress counts from the most that were seen.
  history.mostStops = isSwitching(queue) ? Math.max(history.mostStops, queue.stop_entries) : 0;
  history.seenAt = now;
  histories.set(queueKey(queue), history);
  return history;
}

export const queueKey = ({ address, name }) => JSON.stringify([address, name]);

export const isSwitching = (queue) => queue.switch != null && queue.switch !== 'inactive';

/** Counts the keys and tasks that wait for an operator. */
export const stuckIn = (queue) => (queue.parked_keys ?? 0) + (queue.blocked_keys ?? 0) + (queue.failed ?? 0);
