// Usage: node console_tour.js CHROMIUM FACTS
//
// Drives the console for console_test.go, which gives the facts as JSON, and does
// what this script asks for on its standard output. Every wait is for a condition.
'use strict';

const assert = require('node:assert/strict');
const { chromium } = require('playwright-core');

const PATIENCE_MS = 90_000; // only a tour that fails spends it
const FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

const facts = JSON.parse(process.argv[3]);
const ask = console.log;

const link = (page, name) => page.getByRole('link', { name, exact: true });
const button = (page, name) => page.getByRole('button', { name, exact: true });
const pressOnceEnabled = (page, name) => page.getByRole('button', { name, exact: true, disabled: false }).press('Enter');
const openView = (page, name) => page.getByRole('navigation').getByRole('link', { name }).press('Enter');
const see = (page, text) => page.getByText(text).first().waitFor();

async function openConsole(page, url) {
  const response = await page.goto(url);
  assert.match(response.headers()['content-security-policy'], /default-src 'self'/, 'without a policy nothing could violate one');
}

async function readOnlySessionCannotRetry(page) {
  await openConsole(page, `${facts.readOnly}#/keys`);
  await see(page, 'Read-only: ');
  assert.ok(await button(page, `Retry ${facts.keyToRetry}`).isDisabled());
  assert.ok(await button(page, `Skip ${facts.keyToSkip}`).isDisabled());
}

async function routerDies(page) {
  await openConsole(page, facts.writable);
  await see(page, '3 of 3');
  await openView(page, 'Events');
  await page.getByRole('heading', { name: 'Events live' }).waitFor();
  await openView(page, 'Mesh');
  await link(page, 'C: up').waitFor();
  ask('crash C');
  await link(page, 'C: down').waitFor();
  await see(page, 'Router C went out of reach');
}

async function markupStaysText(page) {
  const shown = facts.markupAddress.replace('\u202e', '\\u202e');
  await openView(page, 'Addresses');
  await link(page, 'orders').waitFor();
  await page.getByRole('searchbox').fill('onerror');
  await link(page, 'orders').waitFor({ state: 'detached' });
  await link(page, shown).press('Enter');
  await page.getByRole('heading', { name: shown }).waitFor();
  await page.getByRole('region', { name: 'Consumers' }).waitFor();

  await openView(page, 'Queues');
  await link(page, 'orders').press('Enter');
  await page.getByRole('region', { name: 'Members' }).getByText('<u>booker</u>').waitFor();
  await openView(page, 'Lanes');
  await see(page, 'The queue has 2 lanes');
  await openView(page, 'Parked keys');
  await see(page, '<i>declined</i>');
}

async function focusAndSelectionSurviveRefreshes(page) {
  await button(page, `Skip ${facts.keyToSkip}`).waitFor();
  await button(page, `Skip ${facts.wildcardKey}`).waitFor();
  await page.getByText(facts.keyToRetry, { exact: true }).selectText();
  await button(page, `Retry ${facts.keyToRetry}`).focus();
  const age = page.locator('time').first();
  await age.filter({ hasNotText: new RegExp(`^${await age.textContent()}$`) }).waitFor();
  assert.equal(await page.evaluate(() => String(getSelection())), facts.keyToRetry);
  assert.equal(await page.locator(':focus').getAttribute('aria-label'), `Retry ${facts.keyToRetry}`);
}

// A queue refuses a command while it changes its scheduler, and the operator then tries again.
async function command(page, give) {
  for (;;) {
    await give();
    const toast = page.getByRole('status').getByRole('paragraph');
    const text = await toast.textContent();
    await button(page, 'Dismiss').evaluateAll((buttons) => buttons.forEach((b) => b.click()));
    if (!text.includes('try again in a moment')) return text;
  }
}

async function retryMendsOnlyItsKey(page) {
  const retry = `Retry ${facts.keyToRetry}`;
  assert.match(await command(page, () => pressOnceEnabled(page, retry)), /retrying 1 key/);
  await button(page, retry).waitFor({ state: 'detached' });
}

async function skipAsksFirst(page) {
  const skip = `Skip ${facts.keyToSkip}`;
  await pressOnceEnabled(page, skip);
  await page.getByRole('dialog').waitFor();
  await page.keyboard.press('Enter'); // on Cancel; had it skipped, there would be nothing to skip below
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  const told = await command(page, async () => {
    await pressOnceEnabled(page, skip);
    await button(page, 'Skip').press('Enter');
  });
  assert.match(told, /skipped the first message of 1 key/);
  await button(page, skip).waitFor({ state: 'detached' });
}

async function aWildcardIsLeftToTheCommandLine(page) {
  await see(page, 'could act on others too');
  assert.ok(await button(page, `Retry ${facts.wildcardKey}`).isDisabled());
  assert.ok(await button(page, `Skip ${facts.wildcardKey}`).isDisabled());
}

async function ownRouterDies(page) {
  await openConsole(page, `${facts.readOnly}#/addresses`);
  await link(page, 'orders').waitFor();
  ask('crash B');
  await page.getByRole('alert').getByText('Disconnected').waitFor();
}

// Returns the list in which all that goes wrong in the page gathers.
async function watchForFaults(page) {
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => {
    faults.push(`a script ran: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on('console', (message) => {
    const isOfAPI = message.location().url.includes('/api/v1/'); // requests fail while a router dies
    if (message.type() === 'error' && !isOfAPI) faults.push(`${message.text()} at ${message.location().url}`);
  });
  await page.addInitScript(() => {
    addEventListener('securitypolicyviolation', (e) => console.error(`CSP violation: ${e.violatedDirective} ${e.blockedURI}`));
    new MutationObserver(() => {
      if (document.querySelector('main :is(img, script, b, i, u)')) console.error('a name became an element');
    }).observe(document, { childList: true, subtree: true });
  });
  return faults;
}

async function main() {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: FLAGS, timeout: PATIENCE_MS });
  try {
    const page = await browser.newPage({ reducedMotion: 'reduce' }); // spares the processor
    page.setDefaultTimeout(PATIENCE_MS);
    const faults = await watchForFaults(page);
    const steps = [
      readOnlySessionCannotRetry, routerDies, markupStaysText, focusAndSelectionSurviveRefreshes,
      retryMendsOnlyItsKey, skipAsksFirst, aWildcardIsLeftToTheCommandLine, ownRouterDies,
    ];
    for (const step of steps) {
      console.error(step.name);
      await step(page).catch(async (error) => faults.push(error.stack, `the page says: ${await page.innerText('body')}`));
      assert.deepEqual(faults, []);
    }
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
