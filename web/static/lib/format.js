// Numbers and times as people read and type them.

const pad = (number) => String(number).padStart(2, "0");

/** 75.25 is `1:15`, or `1:15.3` with one decimal; hours appear when there are any. */
export function clock(seconds, decimals = 0) {
  const ticks = Math.round(seconds * 10 ** decimals);
  const whole = Math.floor(ticks / 10 ** decimals);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const fraction = decimals ? `.${String(ticks % 10 ** decimals).padStart(decimals, "0")}` : "";
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}${fraction}`;
}

/** Seconds from `90`, `1:30` or `0:01:30,5`; NaN for anything else. */
export function parseClock(text) {
  const plain = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d+)?$/.test(plain)) return NaN;
  return plain.split(":").reduce((total, part) => total * 60 + Number(part), 0);
}

/** A length, to the precision that matters: `4.5 s`, `12 min`, `3 h 20 min`, `1,250 h`. */
export function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 6000 || minutes % 60 === 0) return `${count(minutes / 60)} h`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  const value = size / 1000 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export const count = (number) => Math.round(number).toLocaleString("en");

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

export const percent = (share, decimals = 0) =>
  share == null ? "–" : `${(share * 100).toFixed(decimals)}%`;

const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const dateTime = (iso) => (iso ? DATE_TIME.format(new Date(iso)) : "–");

/** Times go into addresses to the millisecond, so that equal requests share the cache. */
export const rounded = (seconds) => Number(seconds.toFixed(3));

/** The collection that an address names, which may be in any letter case. */
export const collectionNamed = (collections, typed = "") =>
  collections.find(({ name }) => !name.localeCompare(typed, "en", { sensitivity: "accent" }));
