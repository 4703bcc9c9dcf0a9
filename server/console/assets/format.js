// Figures, for people. One that is not known is a dash.

const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** @typedef {(figure: number | null | undefined) => string} Format */

/** @param {(figure: number) => string} write @returns {Format} */
const known = (write) => (figure) => (figure == null ? "–" : write(figure));

export const rate = known((it) => BRIEF.format(Number(it.toFixed(it < 1 ? 2 : 1))));

export const percent = known((part) => `${Number((part * 100).toFixed(1))}%`);

export const millis = known((ms) =>
  ms < 1000 ? `${ROUNDED.format(ms)} ms` : `${ROUNDED.format(ms / 1000)} s`,
);

export const bytes = known((size) => {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), BYTE_UNITS.length - 1);
  return `${ROUNDED.format(size / 1024 ** power)} ${BYTE_UNITS[power]}`;
});

export const age = known((seconds) => {
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
});

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} time */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/** @param {Keyspace} keyspace */
export function replication({ replication }) {
  if (replication === null) return "on each node";
  if (typeof replication === "number") return plural(replication, "replica");
  const places = Object.entries(replication);
  return places.map(([place, count]) => `${plural(count, "replica")} in ${place}`).join(", ");
}

/** @template Item @param {Item[]} items @param {(item: Item) => number | null} figure */
export function sum(items, figure) {
  return items.reduce((total, item) => total + (figure(item) ?? 0), 0);
}
