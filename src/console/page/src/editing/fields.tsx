import {
  Button,
  Checkbox,
  Group,
  NativeSelect,
  SimpleGrid,
  TagsInput,
  TextInput,
} from "@mantine/core";
import type { ReactNode } from "react";
import { asFlag, asList, asText, capitalized, inTiles } from "../words";
import { useForm } from "./form";

type Field = { at: string; label: string; help?: string; placeholder?: string; required?: boolean };

type NumberProps = Field & { onText?: (text: string) => void };

export function Row({ children }: { children: ReactNode }) {
  return (
    <SimpleGrid cols={{ base: 1, xs: 2, md: 3 }} verticalSpacing="sm">
      {children}
    </SimpleGrid>
  );
}

export function SmallButton(props: { onClick: () => void; label?: string; children: ReactNode }) {
  return (
    <Button variant="default" size="xs" onClick={props.onClick} aria-label={props.label}>
      {props.children}
    </Button>
  );
}

export function Buttons({ children }: { children: ReactNode }) {
  return <Group gap="xs">{children}</Group>;
}

export function TextField({ at, help, ...rest }: Field) {
  const form = useForm();
  return (
    <TextInput
      {...rest}
      description={help}
      error={form.errorAt(at)}
      value={asText(form.get(at))}
      onChange={(event) => form.set(at, event.target.value || undefined)}
    />
  );
}

/** What is not a plain number is sent as it was typed, and the server accepts or explains it. */
export function NumberField({ at, help, onText, ...rest }: NumberProps) {
  const form = useForm();
  function change(text: string) {
    const isPlain = Number.isFinite(Number(text)) && String(Number(text)) === text;
    form.set(at, isPlain ? Number(text) : text || undefined);
    onText?.(text);
  }
  return (
    <TextInput
      {...rest}
      description={help}
      error={form.errorAt(at)}
      value={asText(form.get(at))}
      onChange={(event) => change(event.target.value)}
    />
  );
}

/** Units, which it also tells in tiles and maps. */
export function AmountField({ of = "quota", ...field }: NumberProps & { of?: "quota" | "bucket" }) {
  const { get, price } = useForm();
  const units = Number(asText(get(field.at)).replaceAll("_", ""));
  return (
    <NumberField
      {...field}
      help={capitalized(inTiles(units, price[of], price.zoom)) || field.help}
    />
  );
}

/** A value that the browser's picker cannot hold, such as a date with a time, is shown as text. */
export function DateField({
  at,
  help,
  type = "date",
  ...rest
}: Field & { type?: "date" | "time" }) {
  const form = useForm();
  const value = asText(form.get(at));
  const fits = (type === "date" ? /^(\d{4,6}-\d\d-\d\d)?$/ : /^(([01]\d|2[0-3]):\d\d)?$/).test(
    value,
  );
  return (
    <TextInput
      {...rest}
      type={fits ? type : "text"}
      description={help}
      error={form.errorAt(at)}
      value={value}
      onChange={(event) => form.set(at, event.target.value || undefined)}
    />
  );
}

/** The choice with the empty value leaves the key out. */
export function ChoiceField({
  at,
  help,
  choices,
  usual,
  ...rest
}: Field & { choices: [value: string, label: string][]; usual?: string }) {
  const form = useForm();
  const written = asText(form.get(at));
  const value = written === usual ? "" : written;
  const data = choices.map(([each, label]) => ({ value: each, label }));
  if (!data.some((each) => each.value === value)) data.unshift({ value, label: value || "Choose" });
  return (
    <NativeSelect
      {...rest}
      data={data}
      description={help}
      error={form.errorAt(at)}
      value={value}
      onChange={(event) => form.set(at, event.target.value || undefined)}
    />
  );
}

export function ListField({ at, help, ...rest }: Field) {
  const form = useForm();
  const items = asList(form.get(at)).map(asText);
  return (
    <TagsInput
      {...rest}
      placeholder={items.length > 0 ? "" : rest.placeholder}
      description={help}
      error={form.errorAt(at)}
      value={items}
      onChange={(list) => form.set(at, list.length > 0 ? list : undefined)}
    />
  );
}

/** With `inverted`, the key is true unless the box is checked. */
export function FlagField({ at, label, help, inverted = false }: Field & { inverted?: boolean }) {
  const form = useForm();
  return (
    <Checkbox
      label={label}
      description={help}
      error={form.errorAt(at)}
      checked={asFlag(form.get(at), inverted) !== inverted}
      onChange={(event) => form.set(at, event.target.checked ? !inverted : undefined)}
    />
  );
}
