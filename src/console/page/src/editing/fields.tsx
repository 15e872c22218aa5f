import {
  Button,
  Checkbox,
  Fieldset,
  Group,
  NativeSelect,
  SimpleGrid,
  Stack,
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

/** A box for each item of the list at `at`, with a button that removes it. */
export function Items(props: {
  at: string;
  noun: string;
  buttons?: (index: number) => ReactNode;
  children: (at: string) => ReactNode;
}) {
  const form = useForm();
  return form.items(props.at).map((at, index) => (
    <Fieldset key={at} legend={`${capitalized(props.noun)} ${index + 1}`}>
      <Stack gap="sm">
        {props.children(at)}
        <Buttons>
          {props.buttons?.(index)}
          <SmallButton
            onClick={() => form.set(at, undefined)}
          >{`Remove this ${props.noun}`}</SmallButton>
        </Buttons>
      </Stack>
    </Fieldset>
  ));
}

/** Binds an input to the text at `at`. An empty one leaves the key out. */
function useInput({ at, help, ...rest }: Field) {
  const form = useForm();
  return {
    ...rest,
    description: help,
    error: form.errorAt(at),
    value: asText(form.get(at)),
    onChange: (event: { target: { value: string } }) =>
      form.set(at, event.target.value || undefined),
  };
}

export function TextField(field: Field) {
  return <TextInput {...useInput(field)} />;
}

/** What is not a plain number is sent as it was typed, and the server accepts or explains it. */
export function NumberField({ onText, ...field }: NumberProps) {
  const form = useForm();
  function change(text: string) {
    const isPlain = Number.isFinite(Number(text)) && String(Number(text)) === text;
    form.set(field.at, isPlain ? Number(text) : text || undefined);
    onText?.(text);
  }
  return <TextInput {...useInput(field)} onChange={(event) => change(event.target.value)} />;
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
export function DateField({ type = "date", ...field }: Field & { type?: "date" | "time" }) {
  const input = useInput(field);
  const form = type === "date" ? /^(\d{4,6}-\d\d-\d\d)?$/ : /^(([01]\d|2[0-3]):\d\d)?$/;
  return <TextInput {...input} type={form.test(input.value) ? type : "text"} />;
}

/** A plain string is its own label. */
type Choice = string | [value: string, label: string];

/** The choice with the empty value leaves the key out. */
export function ChoiceField({
  choices,
  usual,
  ...field
}: Field & { choices: Choice[]; usual?: string }) {
  const input = useInput(field);
  const value = input.value === usual ? "" : input.value;
  const data = choices.map((each) =>
    typeof each === "string" ? { value: each, label: each } : { value: each[0], label: each[1] },
  );
  if (!data.some((each) => each.value === value)) data.unshift({ value, label: value || "Choose" });
  return <NativeSelect {...input} data={data} value={value} />;
}

export function ListField(field: Field) {
  const form = useForm();
  const items = asList(form.get(field.at)).map(asText);
  return (
    <TagsInput
      {...useInput(field)}
      placeholder={items.length > 0 ? "" : field.placeholder}
      value={items}
      onChange={(list) => form.set(field.at, list.length > 0 ? list : undefined)}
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
