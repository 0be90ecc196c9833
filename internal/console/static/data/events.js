// The event feed, from the moment that the page was opened.

import { apiURL } from '../lib/api.js';
import { redraw } from '../lib/redraw.js';

export const MAX_EVENTS = 500;
const RETRY_MS = 3000;

/** Newest first, each with a serial. The event "gap" marks where some may have been missed. */
export const events = [];

let source = null;
let serial = 0;
let wasOpen = false;

export const isListening = () => source?.readyState === EventSource.OPEN;

// A stream holds one of the six connections that all tabs share, so a hidden tab gives way to another that listens.
export function watchEvents(signal) {
  const tabs = new BroadcastChannel('signalbox-events');
  const listen = () => {
    if (source || document.hidden) return;
    open();
    tabs.postMessage('listening');
  };
  const timer = setInterval(listen, RETRY_MS);
  tabs.onmessage = () => document.hidden && close();
  document.addEventListener('visibilitychange', listen, { signal });
  signal.addEventListener('abort', () => {
    clearInterval(timer);
    tabs.close();
    close();
  });
  listen();
}

function open() {
  source = new EventSource(apiURL('events'));
  source.onopen = () => {
    if (wasOpen && events[0]?.event !== 'gap') add({ event: 'gap', time: new Date().toISOString() });
    wasOpen = true;
    redraw();
  };
  source.onmessage = ({ data }) => add(JSON.parse(data));
  source.onerror = close; // by itself it would give up after any status but 200
}

function close() {
  source?.close();
  source = null;
  redraw();
}

function add(event) {
  events.unshift({ ...event, serial: ++serial });
  events.splice(MAX_EVENTS);
  redraw();
}
