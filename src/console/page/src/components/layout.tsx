// The parts that every screen is made of.

import {
  Alert,
  Button,
  Group,
  Loader,
  Modal,
  Paper,
  Stack,
  Table,
  Text,
  Title,
} from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { type ReactNode, useEffect, useRef } from "react";
import type { SWRResponse } from "swr";
import type { ApiError } from "../api";
import { useRoute } from "../route";
import type { Paged } from "../types";
import { amount, sentence } from "../words";

type Heading = { title: string; about?: ReactNode; actions?: ReactNode; children?: ReactNode };

function Header({ about, actions, children, large }: Omit<Heading, "title"> & { large?: boolean }) {
  return (
    <Group justify="space-between" align="start">
      <Stack gap={large ? 4 : 2} flex={large ? "1 1 20rem" : "1 1 14rem"}>
        {children}
        {about && (
          <Text c="dimmed" size="sm" maw={large ? "46rem" : undefined}>
            {about}
          </Text>
        )}
      </Stack>
      {actions && <Group gap="xs">{actions}</Group>}
    </Group>
  );
}

export function Screen({ title, children, ...header }: Heading) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · tilegate`;
    heading.current?.focus();
  }, [title]);
  return (
    <Stack>
      <Header {...header} large>
        <Title size="h2" ref={heading} tabIndex={-1}>
          {title}
        </Title>
      </Header>
      {children}
    </Stack>
  );
}

export function Section({ title, children, ...header }: Heading) {
  return (
    <Paper component="section" withBorder p="md">
      <Stack gap="sm">
        <Header {...header}>
          <Title order={2} size="h4">
            {title}
          </Title>
        </Header>
        {children}
      </Stack>
    </Paper>
  );
}

export function Dialog(props: { title: string; onClose: () => void; children: ReactNode }) {
  // The library returns the focus only to a dialog that closes while it stays mounted.
  const opener = useRef(document.activeElement);
  useEffect(() => () => (opener.current as HTMLElement | null)?.focus(), []);
  return (
    <Modal.Root opened onClose={props.onClose} size="xl" closeOnClickOutside={false}>
      <Modal.Overlay />
      <Modal.Content>
        <Modal.Header role="presentation">
          <Modal.Title fw={700} fz="lg">
            {props.title}
          </Modal.Title>
          <Modal.CloseButton aria-label="Close" />
        </Modal.Header>
        <Modal.Body>
          <Stack>{props.children}</Stack>
        </Modal.Body>
      </Modal.Content>
    </Modal.Root>
  );
}

export function Message(props: {
  title: string;
  tone?: "red" | "yellow" | "gray";
  children?: ReactNode;
}) {
  const { title, tone = "red", children } = props;
  return (
    <Alert
      color={tone}
      title={title}
      role={tone === "red" ? "alert" : "status"}
      styles={{ title: { color: "var(--mantine-color-bright)" } }}
    >
      {children && <div className="lines">{children}</div>}
    </Alert>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return (
    <Text c="dimmed" size="sm" ta="center" py="lg">
      {children}
    </Text>
  );
}

export function LinkButton(props: { href: string; primary?: boolean; children: ReactNode }) {
  return (
    <Button component="a" href={props.href} variant={props.primary ? "filled" : "default"}>
      {props.children}
    </Button>
  );
}

export function Loaded<Body>(props: {
  answer: SWRResponse<Body, ApiError>;
  children: (body: Body) => ReactNode;
}) {
  const { data, error, mutate } = props.answer;
  if (error) {
    return (
      <Message title="This could not be loaded">
        <Text size="sm" mb="xs">
          {sentence(error.message)}
        </Text>
        <Button variant="default" size="xs" onClick={() => mutate()}>
          Try again
        </Button>
      </Message>
    );
  }
  if (data !== undefined) return props.children(data);
  return (
    <Group justify="center" py="lg">
      <Loader role="status" aria-label="Loading" />
    </Group>
  );
}

type ListingProps<Item> = {
  keyOf: (item: Item) => string;
  columns: Record<string, (item: Item) => ReactNode>;
  empty: ReactNode;
};

export function Listing<Item>(props: ListingProps<Item> & { items: Item[] }) {
  if (props.items.length === 0) return <Empty>{props.empty}</Empty>;
  const columns = Object.entries(props.columns);
  return (
    <Table className="listing" verticalSpacing="sm">
      <Table.Thead>
        <Table.Tr>
          {columns.map(([title]) => (
            <Table.Th key={title}>{title}</Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {props.items.map((item) => (
          <Table.Tr key={props.keyOf(item)}>
            {columns.map(([title, cell]) => (
              <Table.Td key={title} data-column={title}>
                {cell(item)}
              </Table.Td>
            ))}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}

const PAGE_SIZE = 25;

/** The API's parameters for the page that the address names. */
export function usePage() {
  const page = Math.max(Math.floor(Number(useRoute().query.page)) || 1, 1);
  return { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
}

export function Pager({ total }: { total: number }) {
  const { linkWith } = useRoute();
  const { offset } = usePage();
  const page = offset / PAGE_SIZE + 1;
  if (total <= PAGE_SIZE && page === 1) return null;
  const last = Math.min(offset + PAGE_SIZE, total);
  return (
    <Group justify="center" mt="sm">
      {page > 1 && <LinkButton href={linkWith({ page: page - 1 })}>Previous</LinkButton>}
      {offset < total && (
        <Text size="sm">{`${amount(offset + 1)} to ${amount(last)} of ${amount(total)}`}</Text>
      )}
      {last < total && <LinkButton href={linkWith({ page: page + 1 })}>Next</LinkButton>}
    </Group>
  );
}

/** One page of a list, as `usePage` has asked for it. */
export function PagedListing<Item>(
  props: ListingProps<Item> & { answer: SWRResponse<Paged<Item>, ApiError> },
) {
  return (
    <Loaded answer={props.answer}>
      {({ items, total }) => (
        <>
          <Listing {...props} items={items} />
          <Pager total={total} />
        </>
      )}
    </Loaded>
  );
}

/** Says that something was done. Notices stay until they are closed. */
export function announce(done: string, notices: string[] = []): void {
  const closeButtonProps = { "aria-label": "Close" };
  if (done) notifications.show({ message: done, color: "teal", closeButtonProps });
  for (const message of notices) {
    notifications.show({ message, color: "yellow", autoClose: false, closeButtonProps });
  }
}
