// Every change is first tried with `dry_run`, and saved only when its effect has been shown.

import { Button, Group, Text, Title } from "@mantine/core";
import { useState } from "react";
import { call, type Options, refresh } from "../api";
import { Diff } from "../components/Diff";
import { announce, Dialog, Message } from "../components/layout";
import type { Impact, Paged, Report, Saved } from "../types";
import { amount, counted, perPeriod, sentence } from "../words";
import { useAttempt } from "./attempt";
import { diagnosticText } from "./form";

export async function announceSaved(saved: Saved): Promise<void> {
  const { version, notices } = saved["x-console"];
  await refresh();
  announce(version ? `Saved as version ${version}.` : "There was nothing to save.", notices);
}

function someOf({ items, total }: Paged<string>, most: number, separator: string): string {
  const shown = items.slice(0, most);
  return [
    ...shown,
    ...(total > shown.length ? [`and ${amount(total - shown.length)} more`] : []),
  ].join(separator);
}

function ImpactText({ impact }: { impact: Impact }) {
  const { consumers, exhausted } = impact;
  const lines = exhausted.items.map((row) => {
    const quotas = row.quotas.map(
      (quota) => `${amount(quota.used)} of ${amount(quota.limit)} ${perPeriod(quota.limit_unit)}`,
    );
    return `${row.consumer} in ${row.domain} has used ${quotas.join(" and ")}`;
  });
  return (
    <>
      <Text size="sm">
        {consumers.total === 0
          ? "No listed consumer's own limits change."
          : `This affects ${counted(consumers.total, "consumer")}: ${someOf(consumers, 12, ", ")}.`}
        {impact.anonymous && " It affects all callers without a key."}
      </Text>
      {impact.unlimited.total > 0 && (
        <Message tone="yellow" title="These would no longer have any limit">
          {someOf(impact.unlimited, 12, ", ")}
        </Message>
      )}
      {exhausted.total > 0 && (
        <Message tone="yellow" title="These would be over their limit at once, and be refused">
          {someOf({ items: lines, total: exhausted.total }, 12, "\n")}
        </Message>
      )}
      {impact.store_error && (
        <Message tone="yellow" title="It is not known who would be over their limit">
          {sentence(impact.store_error)}
        </Message>
      )}
      {consumers.total > 0 && exhausted.total === 0 && !impact.store_error && (
        <Text size="sm">None of them would be over a quota.</Text>
      )}
    </>
  );
}

type Proposal = Options & { target: string; title: string; action: string; onSaved?: () => void };

export function useReview() {
  const attempt = useAttempt();
  const [pending, setPending] = useState<{ proposal: Proposal; report: Report } | null>(null);
  const close = () => setPending(null);

  const propose = (proposal: Proposal) =>
    attempt.run(async () => {
      const report = (await call<Saved>(`${proposal.target}?dry_run=true`, proposal))["x-console"];
      if (report.changes?.total) setPending({ proposal, report });
      else announce("This would change nothing.");
    });

  const confirm = (proposal: Proposal) =>
    attempt.run(async () => {
      const saved = await call<Saved>(proposal.target, proposal).finally(close);
      proposal.onSaved?.();
      await announceSaved(saved);
    });

  const dialog = pending && (
    <Dialog title={pending.proposal.title} onClose={close}>
      {pending.report.impact && <ImpactText impact={pending.report.impact} />}
      {pending.report.diagnostics.length > 0 && (
        <Message tone="yellow" title="You can save this, but check it first">
          {pending.report.diagnostics.map(diagnosticText).join("\n")}
        </Message>
      )}
      <Title order={3} size="h5">
        Changes to the policy file
      </Title>
      {pending.report.changes && <Diff changes={pending.report.changes} />}
      <Group justify="end">
        <Button variant="default" onClick={close}>
          Cancel
        </Button>
        <Button
          color={pending.proposal.method === "DELETE" ? "red.9" : undefined}
          loading={attempt.busy}
          onClick={() => confirm(pending.proposal)}
        >
          {pending.proposal.action}
        </Button>
      </Group>
    </Dialog>
  );
  return { ...attempt, propose, dialog };
}
