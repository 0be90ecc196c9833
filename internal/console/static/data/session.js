// Who we are to the router that served the page. Asking also tells whether it is still there.

import { get } from '../lib/api.js';
import { Poll } from '../lib/poll.js';

const PROMPT_PATIENCE_MS = 600_000;
const signedIn = new AbortController();

/** Ends when the router asks for a password in vain, since each further request would open the browser's prompt. */
export const whileSignedIn = signedIn.signal;

export let heardAt = null;

export const session = new Poll(whileSignedIn, async (signal) => {
  try {
    const data = await get('session', {}, signal);
    heardAt = Date.now();
    return data;
  } catch (error) {
    if (error.status === 401) setTimeout(() => signedIn.abort());
    throw error;
  }
}, () => 2000);

/** Has the browser ask for a name and a password, which it then sends with every request. */
export async function signIn() {
  await get('session', { login: true }, null, PROMPT_PATIENCE_MS);
  location.reload();
}

export const allowsWriting = (manage) => manage === 'write' || manage === 'configure';

export const mayRead = () => session.data != null && session.data.manage !== 'none';

/** Returns why this session cannot change anything, or null if it can. */
export function whyReadOnly() {
  const { user, manage } = session.data;
  if (session.error) return 'The router does not answer.';
  if (allowsWriting(manage)) return null;
  if (user) return `Read-only: the user “${user}” does not have manage = "write".`;
  return 'Read-only: to make changes, sign in as a [[user]] with manage = "write", or use “signalbox queue”.';
}
