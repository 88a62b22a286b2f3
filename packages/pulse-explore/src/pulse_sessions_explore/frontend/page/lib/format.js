// Numbers, money and times in words.

export const UNKNOWN = "–";
export const DAY = 86400;

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const CENTS = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** @param {number | undefined} value */
export const whole = (value) => (value == null ? UNKNOWN : WHOLE.format(value));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** @param {number | undefined} dollars */
export function money(dollars) {
  if (dollars == null) return UNKNOWN;
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${(dollars >= 100 ? WHOLE : CENTS).format(dollars)}`;
}

/** `retry_loop` as "Retry loop". @param {string} name */
export const spaced = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  return seconds < 2 * DAY ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(seconds / DAY)} days`;
}

/** A formatter of seconds since the epoch, in the reader's time zone. @param {Intl.DateTimeFormatOptions} options */
export function dateFormat(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (/** @type {number} */ time) => (isTime(time) ? format.format(time * 1000) : UNKNOWN);
}

/** Whether a time is plausible: from 1990 to 2200. @param {number | undefined} time */
export const isTime = (time) => time != null && time > 6.3e8 && time < 7.3e9;

export const day = dateFormat({ day: "numeric", month: "short" });
export const date = dateFormat({ day: "numeric", month: "short", year: "numeric" });
export const clock = dateFormat({ hour: "numeric", minute: "2-digit" });
export const moment = dateFormat({
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** A short time for a list: how long ago if it is recent, or else the date. @param {number | undefined} time */
export function when(time) {
  if (time == null) return "Undated";
  const ago = Date.now() / 1000 - time;
  if (Math.abs(ago) < 60) return "just now";
  if (ago > 0 && ago < DAY) return ago < 3600 ? `${Math.floor(ago / 60)} min ago` : `${Math.floor(ago / 3600)} h ago`;
  return new Date(time * 1000).getFullYear() === new Date().getFullYear() ? day(time) : date(time);
}
