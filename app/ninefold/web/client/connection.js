// Requests to the service: the credential, its renewal, refusals, and reading a stream of events.

import { parse } from "./json.js";

export const SILENCE_MS = 25_000; // A stream says something every ten seconds.
const UPLOAD_MS = 300_000;

export const read = async (response) => parse(await (await response).text());

/** The service refused a request. An error of any other class means that no answer came. */
export class Refusal extends Error {
  constructor(status, problem = {}, retryAfter = 0) {
    super(problem.detail ?? `The service answered ${status}.`);
    Object.assign(this, { status, problem, retryAfter });
  }
}

export const mayPass = ({ status = 503 }) => status === 408 || status === 429 || status >= 500;

/** Like `fetch`, which cannot say how much of a body has gone. `onProgress` is given a share from 0 to 1. */
function upload(url, { method, headers, body, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let [answer, seen] = [null, 0];
    const text = new ReadableStream({ start: (controller) => (answer = controller) });
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onreadystatechange = () => {
      if (request.readyState !== request.HEADERS_RECEIVED) return;
      const head = { status: request.status, headers: { "Retry-After": request.getResponseHeader("Retry-After") } };
      resolve(new Response(text.pipeThrough(new TextEncoderStream()), head));
    };
    request.onprogress = () => answer.enqueue(request.responseText.slice(seen, (seen = request.responseText.length)));
    request.onload = () => answer.close();
    request.onerror = request.onabort = () => (reject(), answer.error(new Error("The answer was cut off.")));
    signal.addEventListener("abort", () => request.abort());
    request.open(method, url);
    for (const each of Object.entries(headers)) request.setRequestHeader(...each);
    request.send(body);
  });
}

export class Connection {
  /** `credential(refused)` gives a key or a token. It is told of the one that the service has just refused. */
  constructor(url, credential) {
    this.url = url.replace(/\/+$/, "");
    this.credential = credential;
  }

  async request(path, { body, headers, signal, onProgress, method = body ? "POST" : "GET" } = {}) {
    const send = (credential) =>
      (onProgress ? upload : fetch)(this.url + path, {
        method,
        headers: { ...(credential && { Authorization: `Bearer ${credential}` }), ...headers },
        body: body && JSON.stringify(body),
        cache: "no-store", // Or Chromium makes a second tab's stream wait for the first's.
        signal,
        onProgress,
      }).catch(() => {
        throw new Error("The service cannot be reached.");
      });
    const first = await this.credential();
    let response = await send(first);
    if (response.status === 401) {
      const renewed = await this.credential(first);
      if (renewed && renewed !== first) response = await send(renewed);
    }
    if (response.ok) return response;
    const problem = await read(response).catch(() => ({}));
    throw new Refusal(response.status, problem, Number(response.headers.get("Retry-After")) || 0);
  }

  /** Gives the JSON of a GET. */
  get(path, query = {}) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
    return read(this.request(`${path}?${given}`, { signal: AbortSignal.timeout(SILENCE_MS) }));
  }

  /**
   * Yields `{name, data, id}` for each event, and `{}` for a keep-alive. A plain JSON answer is one event.
   * It throws if the stream goes silent. EventSource can send neither a body nor a header.
   */
  async *events(path, { body, headers, signal, onProgress }) {
    const ending = new AbortController();
    const end = () => ending.abort();
    signal.throwIfAborted();
    signal.addEventListener("abort", end);
    let timer = setTimeout(end, onProgress ? UPLOAD_MS : SILENCE_MS);
    try {
      headers = { Accept: "text/event-stream", ...headers };
      const response = await this.request(path, { body, headers, signal: ending.signal, onProgress });
      if (response.status === 202) return yield { data: await read(response) };
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let piece, rest = ""; !(piece = await reader.read()).done; ) {
        clearTimeout(timer);
        timer = setTimeout(end, SILENCE_MS);
        const frames = (rest + piece.value).split("\n\n");
        rest = frames.pop();
        for (const frame of frames) {
          const lines = [/^event: (.*)/m, /^data: (.*)/m, /^id: (.*)/m];
          const [name, data, id] = lines.map((line) => frame.match(line)?.[1]);
          yield name ? { name, data: parse(data), id: id && Number(id) } : {};
        }
      }
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      end();
    }
  }
}

/** Waits longer after each failed attempt, and less if the network comes back or the `signal` aborts. */
export function pause(attempt, error = {}, signal = null) {
  const seconds = Math.max(Math.min(0.25 * 2 ** attempt, 8), Math.min(error.retryAfter ?? 0, 30));
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      removeEventListener("online", done);
      resolve();
    };
    const timer = setTimeout(done, seconds * (1000 + 250 * Math.random()));
    addEventListener("online", done);
    signal?.addEventListener("abort", done);
  });
}
