// Where we are, kept in the URL's fragment as #/page?name=value, so that any view can be shared.

import { query } from "./api.js";

export function here() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  return { page: path || "overview", parameters: Object.fromEntries(new URLSearchParams(search)) };
}

/** A link to a page. The chosen tenant comes along. */
export function href(page, parameters = {}) {
  return `#/${page}${query({ tenant: here().parameters.tenant, ...parameters })}`;
}

export function go(page, parameters) {
  const target = href(page, parameters);
  location.hash === target ? reload() : location.assign(target);
}

/** Stay on this page, with some parameters changed, from its first row. */
export function change(parameters) {
  go(here().page, { ...here().parameters, offset: null, ...parameters });
}

export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}
