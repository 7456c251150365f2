// The address says what is shown. Changing it shows that.
import { query } from "./api.js";

export const here = () => new URLSearchParams(location.search);

export const link = (path, values = {}) => `${path}?${query(values)}`.replace(/\?$/, "");

/** This page's address with some parameters changed, or left out if they are empty. */
export const changed = (changes) =>
  link(location.pathname, [...[...here()].filter(([name]) => !(name in changes)), ...Object.entries(changes)]);

export function go(address, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", address);
  dispatchEvent(new Event("popstate"));
}
