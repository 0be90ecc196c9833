// Clients choose names, so a name may hold anything.

const NAMED_ESCAPES = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Spells out the characters that would hide or reorder text, as the command line does. */
export function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0);
    const [prefix, digits] = code < 0x80 ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
    return NAMED_ESCAPES[character] ?? `\\${prefix}${code.toString(16).padStart(digits, '0')}`;
  });
}

/** Shortens text to a number of characters by leaving out its middle, since names tend to differ at the end. */
export function shorten(text, length) {
  const characters = [...visible(text)];
  if (characters.length <= length) return text;
  const tail = Math.floor(length / 2);
  return `${characters.slice(0, length - tail - 1).join('')}…${characters.slice(-tail).join('')}`;
}

/** Orders names as people do: r2 before r10. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;
