// Talking to the server.

export class Outage extends Error {}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Parameters for an address, without the empty ones. */
export const query = (values) =>
  new URLSearchParams((Array.isArray(values) ? values : Object.entries(values)).filter(([, value]) => value || value === 0));

export const mediaPath = (file, kind, values = {}) => `/media/${encodeURIComponent(file)}/${kind}?${query(values)}`;

export async function ask(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Outage("The server cannot be reached.");
  }
  if (response.ok) return response;
  const text = await response.text();
  const message = response.headers.get("content-type")?.includes("json") ? JSON.parse(text).error : text;
  throw new ([401, 502, 503, 504].includes(response.status) ? Outage : Error)(message);
}

export const get = async (name, values = {}, signal) => (await ask(`/api/${name}?${query(values)}`, { signal })).json();

export const send = (name, body, signal) =>
  ask(`/api/${name}`, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body), signal });

export const post = async (...request) => (await send(...request)).json();
