// Requests to the server, under one API key or none.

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
    retryAfter: retryAfter ? Math.max(1, Math.ceil(seconds)) : null,
  };
}

export class Client {
  /** `settings` is the server's page/settings.json. */
  constructor(settings, key) {
    this.settings = settings;
    this.key = key;
  }

  /** Resolves to `{image, cost}` or `{refusal}`. `cost` is null if the server does not say. */
  tile({z, x, y}) {
    return this.get(`tiles/${z}/${x}/${y}.png`, async response => {
      const cost = response.headers.get('X-Quota-Cost') || response.headers.get('X-RateLimit-Cost');
      return {image: await response.blob(), cost: cost === null ? null : Number(cost)};
    });
  }

  /** Resolves to `{published}` or `{refusal}`. Asking is free. */
  prices() {
    return this.get(`.${this.settings.prices_path}`,
                    async response => ({published: await response.json()}));
  }

  async get(path, read) {
    const url = new URL(path, document.baseURI);
    const headers = {};
    if (this.key && this.settings.key_header) {
      headers[this.settings.key_header] = this.key;
    } else if (this.key) {
      url.searchParams.set(this.settings.key_parameter, this.key);
    }
    try {
      const response = await fetch(url, {headers, cache: 'no-store'});
      return response.ok ? await read(response) : {refusal: await readRefusal(response)};
    } catch (error) {
      return {refusal: {status: 0, detail: 'The server did not answer.', retryAfter: 5}};
    }
  }
}
