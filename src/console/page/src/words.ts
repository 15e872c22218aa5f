// Numbers, times and limits in plain words.

import type { Json, Range, Rule } from "./types";

export const TILES_IN_A_MAP = 24;

export function amount(value: number): string {
  return value.toLocaleString("en-US");
}

export function roughly(value: number): string {
  const notation = value < 1_000_000 ? "standard" : "compact";
  return value.toLocaleString("en-US", {
    notation,
    compactDisplay: "long",
    maximumSignificantDigits: 3,
  });
}

export function counted(count: number, noun: string): string {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "about 4,800 tiles at zoom 14, or 200 maps". Empty if tiles are free. */
export function inTiles(units: number, tilePrice: number, zoom: number): string {
  if (!(tilePrice > 0 && units > 0)) return "";
  const some = (count: number, noun: string) =>
    `${roughly(count)} ${noun}${count === 1 ? "" : "s"}`;
  const tiles = Math.floor(units / tilePrice);
  if (tiles === 0) return `less than one tile at zoom ${zoom}`;
  const maps = Math.floor(tiles / TILES_IN_A_MAP);
  return `about ${some(tiles, "tile")} at zoom ${zoom}${maps > 0 ? `, or ${some(maps, "map")}` : ""}`;
}

export function dateAndTime(time: string, timeZone: string): string {
  return new Date(time).toLocaleString("en-GB", {
    timeZone,
    dateStyle: "medium",
    timeStyle: "short",
  });
}

/** The server's sentences give their times in UTC. */
export function withLocalTimes(text: string, timeZone: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => dateAndTime(time, timeZone));
}

export function timeOfDay(time: string, timeZone: string): string {
  return new Date(time).toLocaleTimeString("en-GB", { timeZone });
}

/** As 2026-12-28, which is how Sweden writes it. */
export function today(timeZone: string): string {
  return new Date().toLocaleDateString("sv-SE", { timeZone });
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** One of the server's messages, which are written as clauses. */
export function sentence(text: string): string {
  return capitalized(/[.?]$/.test(text) ? text : `${text}.`).replace(/`([^`]*)`/g, "“$1”");
}

export function asText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** A policy may give one item in the place of a list. */
export function asList(value: Json | undefined): Json[] {
  if (value === undefined || value === null || value === "") return [];
  return Array.isArray(value) ? value : [value];
}

export function asFlag(value: Json | undefined, usual = false): boolean {
  return asText(value) === "" ? usual : /^(true|yes|on)$/i.test(asText(value).trim());
}

export function perPeriod(unit: string): string {
  return unit === "hour" ? "an hour" : `a ${unit}`;
}

export function rateText(rate: string): string {
  const [units, period = ""] = rate.split("/");
  return `${amount(Number(units))} ${/^\d/.test(period) ? `every ${period}` : perPeriod(period)}`;
}

/** Whom and when a range is for. Empty if that is everyone, always. */
export function conditionText(rule: Rule, range?: Range): string {
  const clause = (word: string, items: string[] = []) =>
    items.length > 0 && `${word} ${items.join(", ")}`;
  return capitalized(
    [
      clause("from", rule.cidr_list),
      clause("on the site", rule.origins),
      clause("with the client", rule.user_agents),
      clause("in", rule.domains),
      range?.time_from && `between ${range.time_from} and ${range.time_to}`,
    ]
      .filter(Boolean)
      .join(" "),
  );
}
