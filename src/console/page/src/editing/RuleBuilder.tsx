import { SimpleGrid, Stack, Text } from "@mantine/core";
import type { JsonObject } from "../types";
import { asFlag, asList } from "../words";
import {
  AmountField,
  Buttons,
  ChoiceField,
  DateField,
  FlagField,
  Items,
  ListField,
  NumberField,
  Row,
  SmallButton,
  TextField,
} from "./fields";
import { useForm } from "./form";

const QUOTA_KEYS = ["limit", "limit_unit", "scope", "on_exceed"];
const ENVOY_KEYS = ["max_tokens", "tokens_per_fill", "fill_interval"];
export const ALLOWANCE_KEYS = [
  ...QUOTA_KEYS,
  ...ENVOY_KEYS,
  "rate",
  "burst",
  "overdraft",
  "quotas",
  "disallowed",
];
const RANGE_KEYS = [...ALLOWANCE_KEYS, "time_from", "time_to", "is_all_day", "disabled"];
const PERIODS = ["second", "minute", "hour", "day", "week", "month", "year"];

type Place = { at: string };

function QuotaFields({ at }: Place) {
  const form = useForm();
  const suggestPeriod = (limit: string) =>
    limit && !form.has(`${at}/limit_unit`) && form.set(`${at}/limit_unit`, "month");
  return (
    <SimpleGrid cols={{ base: 1, xs: 2, md: 4 }} verticalSpacing="sm">
      <AmountField
        at={`${at}/limit`}
        label="Limit"
        onText={suggestPeriod}
        placeholder="No limit"
        help="Units in each period"
      />
      <ChoiceField
        at={`${at}/limit_unit`}
        label="Period"
        choices={[["", "None"], ...PERIODS.map((each): [string, string] => [each, `Each ${each}`])]}
      />
      <ChoiceField
        at={`${at}/scope`}
        label="Counted"
        usual="domain"
        choices={[
          ["", "For each domain"],
          ["account", "Across all domains"],
        ]}
      />
      <ChoiceField
        at={`${at}/on_exceed`}
        label="Beyond the limit"
        usual="refuse"
        choices={[
          ["", "Refuse requests"],
          ["allow", "Serve, and bill as overage"],
        ]}
      />
    </SimpleGrid>
  );
}

export function AllowanceFields({ at }: Place) {
  const form = useForm();
  const quotas = form.items(`${at}/quotas`);
  const envoyKeys = ENVOY_KEYS.filter((key) => form.has(`${at}/${key}`));
  function addQuota() {
    const first = form.take(at, QUOTA_KEYS);
    const known = [
      ...(Object.keys(first).length > 0 ? [first] : []),
      ...asList(form.get(`${at}/quotas`)),
    ];
    form.set(`${at}/quotas`, [...known, {}]);
  }
  return (
    <Stack gap="sm">
      <Row>
        <AmountField
          at={`${at}/burst`}
          of="bucket"
          label="Burst"
          placeholder="No limit"
          help="Units that can be spent at once"
        />
        <NumberField
          at={`${at}/rate`}
          label="Rate"
          help="Units a second that refill the burst, or write 600/minute"
        />
        <AmountField
          at={`${at}/overdraft`}
          of="bucket"
          label="Overdraft"
          placeholder="None"
          help="Extra units for one large request, such as a print"
        />
        {envoyKeys.map((key) => (
          <NumberField key={key} at={`${at}/${key}`} label={key} />
        ))}
      </Row>
      {(quotas.length === 0 || form.has(`${at}/limit`)) && <QuotaFields at={at} />}
      <Items at={`${at}/quotas`} noun="quota">
        {(quota) => <QuotaFields at={quota} />}
      </Items>
      {(quotas.length > 0 || form.has(`${at}/limit`)) && (
        <Buttons>
          <SmallButton onClick={addQuota}>Add another quota</SmallButton>
        </Buttons>
      )}
    </Stack>
  );
}

/** An allowance, or the refusal of everything. */
export function AccessFields({ at }: Place) {
  const isBlocked = asFlag(useForm().get(`${at}/disallowed`));
  return (
    <Stack gap="sm">
      {!isBlocked && <AllowanceFields at={at} />}
      <FlagField at={`${at}/disallowed`} label="Block all of these requests" />
    </Stack>
  );
}

function RangeFields({ at }: Place) {
  const form = useForm();
  const isAllDay = asFlag(
    form.get(`${at}/is_all_day`),
    !form.has(`${at}/time_from`) && !form.has(`${at}/time_to`),
  );
  return (
    <Stack gap="sm">
      {isAllDay ? (
        <Text size="sm" c="dimmed">
          Applies whenever no other time range does.
        </Text>
      ) : (
        <Row>
          <DateField type="time" at={`${at}/time_from`} label="From" />
          <DateField type="time" at={`${at}/time_to`} label="Until" />
        </Row>
      )}
      <AccessFields at={at} />
      <FlagField at={`${at}/disabled`} label="Ignore this time range for now" />
    </Stack>
  );
}

function RuleFields({ at }: Place) {
  const form = useForm();
  const list = `${at}/time_range`;
  const ranges = form.items(list);
  const isTimed = ["time_from", "time_to", "disabled"].some((key) => form.has(`${at}/${key}`));
  function addRange() {
    const known = ranges.length > 0 ? asList(form.get(list)) : [form.take(at, RANGE_KEYS)];
    form.set(list, [...known, { is_all_day: false, time_from: "22:00", time_to: "06:00" }]);
  }
  return (
    <Stack gap="sm">
      <Row>
        <ListField
          at={`${at}/cidr_list`}
          label="Addresses"
          placeholder="Any address"
          help="Such as 203.0.113.0/24. Press Enter after each."
        />
        <ListField at={`${at}/domains`} label="Domains" placeholder="All domains" />
        <TextField
          at={`${at}/name`}
          label="Rule name"
          help="Optional. A new name starts new counts."
        />
        <ListField
          at={`${at}/origins`}
          label="Web sites"
          placeholder="Any site"
          help="Such as *.example.org"
        />
        <ListField
          at={`${at}/user_agents`}
          label="Client programs"
          placeholder="Any program"
          help="Such as *QGIS*"
        />
      </Row>
      {ranges.length === 0 && (isTimed ? <RangeFields at={at} /> : <AccessFields at={at} />)}
      <Items at={list} noun="time range">
        {(range) => <RangeFields at={range} />}
      </Items>
      <Buttons>
        <SmallButton onClick={addRange}>Add a time range</SmallButton>
      </Buttons>
    </Stack>
  );
}

export function RuleBuilder({ at }: Place) {
  const form = useForm();
  const rules = asList(form.get(at)) as JsonObject[];
  const moveUp = (index: number) =>
    form.set(at, rules.toSpliced(index - 1, 2, ...rules.slice(index - 1, index + 1).reverse()));
  return (
    <Stack gap="sm">
      <Text size="sm" c="dimmed">
        A request follows the first rule that matches it. Put the rule for everyone else last.
      </Text>
      <Items
        at={at}
        noun="rule"
        buttons={(index) =>
          index > 0 && <SmallButton onClick={() => moveUp(index)}>Move this rule up</SmallButton>
        }
      >
        {(rule) => <RuleFields at={rule} />}
      </Items>
      <Buttons>
        <SmallButton onClick={() => form.append(at, {})}>Add a rule</SmallButton>
      </Buttons>
    </Stack>
  );
}
