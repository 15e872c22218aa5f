import { Stack, Text } from "@mantine/core";
import { structuredPatch } from "diff";
import type { Change, Paged } from "../types";
import { counted } from "../words";

const NOUNS: Record<string, string> = {
  quota_tier: "Tier",
  security: "Consumer",
  groups: "Group",
  domains: "Domain",
};
const TAGS: Record<string, "ins" | "del"> = { "+": "ins", "-": "del" };

function Lines({ change }: { change: Change }) {
  const patch = structuredPatch("", "", change.before ?? "", change.after ?? "", "", "", {
    timeout: 1000,
  });
  const lines = patch?.hunks.flatMap((hunk, index) =>
    index > 0 ? [" …", ...hunk.lines] : hunk.lines,
  );
  if (!lines?.length) {
    return (
      <Text size="sm">
        {lines ? "A hidden value or a spelling differs." : "Too many lines differ to show them."}
      </Text>
    );
  }
  return (
    <pre className="diff lines">
      {lines.map((line, index) => {
        const Tag = TAGS[line.charAt(0)] ?? "span";
        return <Tag key={index}>{`${line.charAt(0)} ${line.slice(1)}`}</Tag>;
      })}
    </pre>
  );
}

export function Diff({ changes }: { changes: Paged<Change> }) {
  const hidden = changes.total - changes.items.length;
  return (
    <Stack gap="xs">
      {changes.items.map((change) => (
        <div key={`${change.section}/${change.name}`}>
          <Text
            size="sm"
            fw={600}
            mb={4}
          >{`${NOUNS[change.section] ?? change.section} ${change.name}`}</Text>
          <Lines change={change} />
        </div>
      ))}
      {hidden > 0 && <Text size="sm">{`There are ${counted(hidden, "more change")}.`}</Text>}
    </Stack>
  );
}
