// Calls to the admin API.

import { token } from "./session.js";

export class Unauthorized extends Error {}
/** The server, or a store behind it, is away. Asking again may work. */
export class Unavailable extends Error {}

const [QUICK_MS, SLOW_MS] = [8000, 120000];
const SLOW = /^events\.csv$|\/exceptions$|^try$|^identity$/;

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function call(method, path, parameters = {}, content = undefined) {
  // A header is bytes, so a token outside ASCII goes as its UTF-8.
  const bytes = token() && String.fromCharCode(...new TextEncoder().encode(token()));
  const headers = bytes ? { Authorization: `Bearer ${bytes}` } : {};
  const signal = AbortSignal.timeout(SLOW.test(path) ? SLOW_MS : QUICK_MS);
  const options = { method, headers, signal, body: JSON.stringify(content) };
  const reply = await fetch(`api/${path}${query(parameters)}`, options).catch(() => {
    throw new Unavailable("Sluicegate is not answering");
  });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => null);
  const Failure = reply.status === 401 ? Unauthorized : reply.status >= 500 ? Unavailable : Error;
  throw new Failure(problem?.error?.message ?? `HTTP ${reply.status}`);
}

export const send = async (...request) => (await call(...request)).json();
export const get = (path, parameters) => send("GET", path, parameters);

export async function downloadCsv(selection) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call("GET", "events.csv", selection)).blob());
  link.download = "sluicegate-events.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}
