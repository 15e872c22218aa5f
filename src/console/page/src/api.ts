import useSWR, { mutate, type SWRConfiguration } from "swr";
import type { Diagnostic } from "./types";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly diagnostics: Diagnostic[] = [],
  ) {
    super(message);
  }
}

/** The token is forgotten with the tab. Unlike a cookie, it is never sent for another site. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value: string) => sessionStorage.setItem("token", value),
  clear: () => sessionStorage.removeItem("token"),
};

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Builds a path in which each value stays one segment. */
export function path(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/** Leaves out the parameters that are empty. */
export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${base}?${text}` : base;
}

export type Options = { method?: string; body?: unknown; headers?: Record<string, string> };

async function send(target: string, { method, body, headers }: Options = {}): Promise<Response> {
  const secret = token.get();
  const response = await fetch(`api/v1${target}`, {
    method,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: {
      "Content-Type": "application/json",
      ...(secret && { Authorization: `Bearer ${secret}` }),
      ...headers,
    },
  }).catch(() => {
    throw new ApiError(0, "The server cannot be reached. Check your connection, and try again.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    problem.detail ?? `The server answered with status ${response.status}.`,
    problem.diagnostics,
  );
}

export async function call<Body>(target: string, options?: Options): Promise<Body> {
  return (await send(target, options)).json();
}

export function useApi<Body>(target: string | null, options?: SWRConfiguration) {
  return useSWR<Body, ApiError>(target, (key: string) => call<Body>(key), {
    shouldRetryOnError: false,
    dedupingInterval: 200,
    ...options,
  });
}

/** Reads again whatever is on the screen. */
export function refresh(): Promise<unknown> {
  return mutate(() => true);
}

export async function download(target: string, fileName: string): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send(target)).blob());
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(link.href);
}
