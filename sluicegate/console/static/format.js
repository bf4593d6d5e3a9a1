export const number = (value) => value.toLocaleString("en");
export const compact = (value) => value.toLocaleString("en", { notation: "compact" });
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
export const ruleName = ({ filter, rule }) => (rule === filter ? rule : `${filter}.${rule}`);

export function percent(part, whole) {
  if (!part) return "0%";
  return (part / whole).toLocaleString("en", {
    style: "percent",
    maximumSignificantDigits: part / whole < 0.01 ? 2 : 3,
  });
}

const date = (seconds, options) => new Date(seconds * 1000).toLocaleString("en", { hourCycle: "h23", ...options });

export const clock = (seconds, isExact) => date(seconds, { timeStyle: isExact ? "medium" : "short" });
export const day = (seconds) => date(seconds, { month: "short", day: "numeric" });
export const moment = (seconds) => `${day(seconds)}, ${clock(seconds, true)}`;

/** As a datetime-local field takes it. */
export function localTime(seconds) {
  const time = new Date(seconds * 1000);
  return isNaN(time) ? null : new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}

export function duration(seconds) {
  if (seconds < 60) return `${Math.max(1, Math.round(seconds))} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}
