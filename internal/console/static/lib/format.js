// Figures as text. One that is unknown, or does not apply, is a dash.

const orDash = (format) => (n) => (n == null ? '–' : format(n));
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });

export const number = orDash(whole.format);

export const rate = orDash((n) => {
  if (n >= 10_000) return compact.format(n);
  return n > 0 && n < 9.95 ? n.toFixed(1) : whole.format(n);
});

export const bytes = orDash((n) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  for (; n >= 1000 && units.length > 1; n /= 1024) units.shift();
  return `${n.toFixed(n < 9.95 && units[0] !== 'B' ? 1 : 0)} ${units[0]}`;
});

export const byteRate = orDash((n) => `${bytes(n)}/s`);

export const duration = orDash((ms) => {
  const s = Math.floor(ms / 1000);
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
});

export const timeOfDay = (time) => clock.format(new Date(time));

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
