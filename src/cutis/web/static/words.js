// Small pieces of English.

export const list = (items, type = "conjunction") => new Intl.ListFormat("en-GB", { type }).format(items);
export const quoted = text => `“${text}”`;
export const photoCount = number => `${number.toLocaleString("en")} photo${number === 1 ? "" : "s"}`;
export const sentence = text => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

const MOST_NAMED = 3;

/** The first few of some files' names. */
export function someNames(names) {
  const more = names.length - MOST_NAMED;
  return list([...names.slice(0, MOST_NAMED).map(quoted), ...(more > 0 ? [`${more.toLocaleString("en")} more`] : [])]);
}
