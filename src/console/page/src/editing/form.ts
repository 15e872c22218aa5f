// A form edits an entry's JSON in place, so whatever it has no field for is kept. Each field names
// its place by a JSON pointer, as the server's diagnostics do.

import { createContext, useContext } from "react";
import type { Diagnostic, Json, JsonObject, Price } from "../types";
import { asList, sentence } from "../words";

export type FormState = {
  draft: JsonObject;
  setDraft: (change: (draft: JsonObject) => JsonObject) => void;
  diagnostics: Diagnostic[];
  price: Price;
};

export const FormContext = createContext<FormState | null>(null);

function stepsOf(pointer: string): string[] {
  return pointer.split("/").slice(1);
}

function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function child(parent: Json | undefined, step: string): Json | undefined {
  if (Array.isArray(parent)) return parent[Number(step)];
  return isObject(parent) ? parent[step] : undefined;
}

/** A copy with `value` at the end of `steps`. `undefined` removes it, and a block that it empties. */
function withValue(
  parent: Json | undefined,
  steps: string[],
  value: Json | undefined,
): Json | undefined {
  const [step, ...rest] = steps;
  if (step === undefined) return value;
  const changed = withValue(child(parent, step), rest, value);
  if (Array.isArray(parent)) {
    if (changed !== undefined || rest.length > 0) return parent.with(Number(step), changed ?? {});
    return parent.length > 1 ? parent.toSpliced(Number(step), 1) : undefined;
  }
  const copy = isObject(parent) ? { ...parent } : {};
  if (changed === undefined) delete copy[step];
  else copy[step] = changed;
  return Object.keys(copy).length > 0 ? copy : undefined;
}

export function diagnosticText({ cause, remedy }: Diagnostic): string {
  return sentence(remedy ? `${cause}; ${remedy}` : cause);
}

export function useForm() {
  const state = useContext(FormContext);
  if (!state) throw new Error("This component needs a form.");
  const get = (at: string) => stepsOf(at).reduce(child, state.draft);
  const set = (at: string, value: Json | undefined) =>
    state.setDraft((draft) => (withValue(draft, stepsOf(at), value) ?? {}) as JsonObject);
  return {
    price: state.price,
    get,
    set,
    has: (at: string) => (get(at) ?? null) !== null,
    append: (at: string, item: Json) => set(at, [...asList(get(at)), item]),
    /** The pointers of a list's items. A single item may stand in the place of its list. */
    items: (at: string) =>
      asList(get(at)).map((_, index) => (Array.isArray(get(at)) ? `${at}/${index}` : at)),
    /** Removes these keys from the block at `at`, and returns them. */
    take(at: string, keys: string[]): JsonObject {
      const taken: JsonObject = {};
      for (const key of keys) {
        const value = get(`${at}/${key}`);
        if (value !== undefined) taken[key] = value;
        set(`${at}/${key}`, undefined);
      }
      return taken;
    },
    errorAt(at: string): string | undefined {
      const isHere = ({ pointer }: Diagnostic) => `${pointer}/`.startsWith(`${at}/`);
      const found = state.diagnostics.find((each) => each.severity === "error" && isHere(each));
      return found && diagnosticText(found);
    },
  };
}

/** Applies what `mine` has changed in `base` to `theirs`, key by key of the top level. */
export function merged(base: JsonObject, mine: JsonObject, theirs: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const key of Object.keys({ ...theirs, ...mine })) {
    const value = JSON.stringify(mine[key]) === JSON.stringify(base[key]) ? theirs[key] : mine[key];
    if (value !== undefined) result[key] = value;
  }
  return result;
}
