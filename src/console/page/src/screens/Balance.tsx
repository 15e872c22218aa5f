import { Text } from "@mantine/core";
import { useState } from "react";
import { call, path, refresh, useApi, withQuery } from "../api";
import { QuotaMeters } from "../components/Limits";
import { announce, Empty, Loaded, Section } from "../components/layout";
import { FormDialog } from "../editing/FormDialog";
import { AmountField, ChoiceField, SmallButton, TextField } from "../editing/fields";
import { useForm } from "../editing/form";
import { useIsAdmin, useSession } from "../session";
import type { Paged, Usage } from "../types";
import { counted } from "../words";

const ACTIONS = {
  credit: {
    verb: "Credit",
    about: "Takes units off this period's bill and quotas, as after an outage.",
    done: "The units were credited.",
  },
  reset: {
    verb: "Reset",
    about: "Gives back the whole of its burst and quotas. The bill stays as it is.",
    done: "The limits were reset.",
  },
};
type Action = keyof typeof ACTIONS;

function RuleChoice({ rows }: { rows: Usage[] }) {
  const domain = useForm().get("/domain");
  const quotas = rows.find((row) => row.domain === domain)?.quotas ?? [];
  const rules = [...new Set(quotas.flatMap((quota) => quota.rule ?? []))];
  return rules.length > 1 && <ChoiceField at="/rule" label="Rule" choices={rules} required />;
}

function AdjustDialog(props: {
  consumer: string;
  action: Action;
  rows: Usage[];
  onClose: () => void;
}) {
  const { consumer, action, rows } = props;
  const { verb, about, done } = ACTIONS[action];
  return (
    <FormDialog
      title={`${verb} ${consumer}`}
      action={verb}
      initial={{ action, domain: rows[0]?.domain ?? "" }}
      onClose={props.onClose}
      onSubmit={async (body) => {
        const { notices } = await call<{ notices: string[] }>(
          path`/consumers/${consumer}/adjustments`,
          { method: "POST", body },
        );
        await refresh();
        announce(done, notices);
      }}
    >
      <Text size="sm">{about}</Text>
      {rows.length > 1 && (
        <ChoiceField at="/domain" label="Domain" choices={rows.map((row) => row.domain)} />
      )}
      {action === "credit" && (
        <>
          <RuleChoice rows={rows} />
          <AmountField at="/units" label="Units" required />
        </>
      )}
      <TextField
        at="/reason"
        label="Reason"
        help="It is kept in the audit trail, with your name."
        required
      />
    </FormDialog>
  );
}

export function Balance({ consumer }: { consumer: string }) {
  const { timezone } = useSession();
  const [action, setAction] = useState<Action | null>(null);
  const usage = useApi<Paged<Usage>>(withQuery("/usage", { consumer, limit: 1000 }));
  const rows = usage.data?.items ?? [];
  const buttons = (
    <>
      <SmallButton onClick={() => setAction("credit")}>Credit units</SmallButton>
      <SmallButton onClick={() => setAction("reset")}>Reset limits</SmallButton>
    </>
  );
  return (
    <Section title="Used so far" actions={useIsAdmin() && rows.length > 0 && buttons}>
      <Loaded answer={usage}>
        {() =>
          rows.length === 0 ? (
            <Empty>Nothing was used in this period.</Empty>
          ) : (
            rows.map((row) => (
              <div key={row.domain}>
                <Text
                  size="sm"
                  fw={600}
                >{`${row.domain}: ${counted(row.metered, "unit")} billed for ${row.period}`}</Text>
                <QuotaMeters quotas={row.quotas} zone={timezone} />
              </div>
            ))
          )
        }
      </Loaded>
      {action && (
        <AdjustDialog
          consumer={consumer}
          action={action}
          rows={rows}
          onClose={() => setAction(null)}
        />
      )}
    </Section>
  );
}
