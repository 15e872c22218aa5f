// The whole state of a screen is in the address, so that links can be shared and "back" works.

import { useSyncExternalStore } from "react";
import { type Query, withQuery } from "./api";

function subscribe(notify: () => void) {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

export function link(screen: string, query: Query = {}): string {
  return withQuery(`#/${screen}`, query);
}

export function go(target: string, replace = false): void {
  if (replace) location.replace(target);
  else location.assign(target);
}

export function useRoute() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [screen = "", search] = hash.slice(2).split("?");
  const query: Partial<Record<string, string>> = Object.fromEntries(new URLSearchParams(search));
  /** The same screen with some parameters changed, from its first page. */
  const linkWith = (changes: Query) => link(screen, { ...query, page: null, ...changes });
  return { screen, query, linkWith };
}
