// The public HTTP API, which is all that the pages use.

export const ROOT = "/api/v1";
const CSRF_HEADER = { "X-Requested-With": "earmark" };

/** A refusal from the server, with its problem document; status 0 if there was no answer. */
export class ApiError extends Error {
  constructor(status, problem) {
    super(problem.detail ?? problem.title);
    this.status = status;
    this.problem = problem;
  }
}

/** `path?query`, without the empty values. */
export function withQuery(path, query) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const apiUrl = (path, query) => withQuery(ROOT + path, query);

/** Fetches an address of this server; any status but 2xx is an ApiError. */
export async function send(url, { headers, ...options } = {}) {
  let response;
  try {
    response = await fetch(url, { ...options, headers: { ...CSRF_HEADER, ...headers } });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, { detail: "The server cannot be reached. Check the connection." });
  }
  if (response.ok) return response;
  if (response.status === 401 && !url.endsWith("/session")) dispatchEvent(new Event("signedout"));
  const problem = await response.json().catch(() => ({
    detail: `The server answered ${response.status} ${response.statusText}.`,
  }));
  throw new ApiError(response.status, problem);
}

/** A File or Blob is sent as it is, any other body as JSON. */
async function call(method, path, query, body, signal) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await send(apiUrl(path, query), {
    method,
    signal,
    headers: body && { "Content-Type": isJson ? "application/json" : "application/octet-stream" },
    body: isJson ? JSON.stringify(body) : body,
  });
  return response.status === 204 ? null : response.json();
}

export const api = {
  get: (path, query, signal) => call("GET", path, query, undefined, signal),
  post: (path, body, query, signal) => call("POST", path, query, body, signal),
  put: (path, body, query) => call("PUT", path, query, body),
  patch: (path, body, query) => call("PATCH", path, query, body),
  delete: (path, query) => call("DELETE", path, query),

  /** The items of every page of a list. */
  async all(path, query, signal) {
    const items = [];
    let cursor = null;
    do {
      const page = await api.get(path, { ...query, limit: 500, cursor }, signal);
      items.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return items;
  },
};

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs `refresh` now, and again after the milliseconds that it returns, until `signal` ends it.
 * Resolves after the first run, to a function that refreshes at once.
 */
export async function poll(refresh, signal) {
  let timer;
  const schedule = (ms) => {
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(run, ms);
  };
  async function run() {
    try {
      schedule(document.hidden ? 1000 : await refresh());
    } catch (error) {
      // A server that is restarting is not worth a message every few seconds.
      if (!(error instanceof ApiError)) throw error;
      schedule(5000);
    }
  }
  signal.addEventListener("abort", () => clearTimeout(timer));
  schedule(await refresh());
  return run;
}
