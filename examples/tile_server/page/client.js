// Requests to the server, under one API key or none.

/** Longer than a tile may wait for its bucket and a slot together, under the demo policy. */
const TILE_TIMEOUT_MS = 60000;
const PRICES_TIMEOUT_MS = 8000;
const NO_ANSWER = {status: 0, detail: 'The server did not answer.', retryAfter: 5};

/** What a response that is not OK says of itself. */
async function readRefusal(response) {
  const text = await response.text();
  const isProblem = /json/.test(response.headers.get('Content-Type'));
  const problem = isProblem ? JSON.parse(text) : {detail: text};
  const retryAfter = response.headers.get('Retry-After');
  const seconds = Number(retryAfter) || (Date.parse(retryAfter) - Date.now()) / 1000;
  return {
    status: response.status,
    error: problem.error,
    detail: problem.detail || problem.title || '',
    resetsAt: problem.resets_at ? new Date(problem.resets_at) : null,
    retryAfter: retryAfter ? Math.max(1, Math.ceil(seconds)) : null,
  };
}

export class Client {
  /** `settings` is the server's page/settings.json. */
  constructor(settings, key) {
    this.settings = settings;
    this.key = key;
  }

  /**
   * Resolves to `{image, cost}` or `{refusal}`. `cost` is null if the server does not say. Aborting
   * `request`, an AbortController, hangs up.
   */
  tile({z, x, y}, isFair, request) {
    const path = `${this.prefix(isFair)}/tiles/${z}/${x}/${y}.png`;
    return this.get(path, TILE_TIMEOUT_MS, async response => {
      const cost = response.headers.get('X-Quota-Cost') || response.headers.get('X-RateLimit-Cost');
      return {image: await response.blob(), cost: cost === null ? null : Number(cost)};
    }, request);
  }

  /** Has the server ask itself for a batch of tiles. Resolves to `{statuses}` or `{refusal}`. */
  crawl(isFair) {
    return this.get(`${this.prefix(isFair)}/page/crawl`, TILE_TIMEOUT_MS,
                    async response => ({statuses: await response.json()}));
  }

  /** Resolves to `{published}` or `{refusal}`. Asking is free. */
  prices() {
    return this.get(this.settings.prices_path, PRICES_TIMEOUT_MS,
                    async response => ({published: await response.json()}));
  }

  prefix(isFair) {
    return isFair ? '' : this.settings.unpooled_prefix;
  }

  async get(path, timeout, read, request = new AbortController()) {
    const url = new URL(`.${path}`, document.baseURI);
    const headers = {};
    if (this.key && this.settings.key_header) {
      headers[this.settings.key_header] = this.key;
    } else if (this.key) {
      url.searchParams.set(this.settings.key_parameter, this.key);
    }
    const timer = setTimeout(() => request.abort(), timeout);
    try {
      const response = await fetch(url, {headers, cache: 'no-store', signal: request.signal});
      return response.ok ? await read(response) : {refusal: await readRefusal(response)};
    } catch (error) {
      return {refusal: NO_ANSWER};
    } finally {
      clearTimeout(timer);
    }
  }
}
