// The calls of /api/v1. Each fails with an Error whose message is fit to show, and whose
// status is that of HTTP, or 0 if no answer came.

import { queryString } from './route.js';

const PATIENCE_MS = 15_000;
export const MAX_COUNT = 1000;

// Not relative to the page's URL: that may hold a password, which fetch refuses.
export const apiURL = (path, params = {}) =>
  new URL(`api/v1/${path}${queryString(params)}`, location.origin + location.pathname);

export const get = (path, params, signal, patience) => call(apiURL(path, params), { signal }, patience);

export const post = (path, body) =>
  call(apiURL(path), { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

async function call(url, options, patience = PATIENCE_MS) {
  const timeout = AbortSignal.timeout(patience);
  let response, text;
  try {
    response = await fetch(url, { ...options, cache: 'no-store', signal: AbortSignal.any([timeout, options.signal ?? timeout]) });
    text = await response.text();
  } catch {
    throw failure(0, timeout.aborted ? `no answer within ${patience / 1000}s` : 'the router cannot be reached');
  }
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    throw failure(response.status, `the answer, with status ${response.status}, is not that of a Signalbox router`);
  }
  if (!response.ok) throw failure(response.status, body.error);
  return body;
}

const failure = (status, message) => Object.assign(new Error(message), { status });
