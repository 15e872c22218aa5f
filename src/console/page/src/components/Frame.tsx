import { Button, Container, Group, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { type FormEvent, type ReactNode, useState } from "react";
import { call, token, useApi } from "../api";
import { sentence } from "../words";
import { Loaded } from "./layout";

type SignInWords = { target: string; title: string; label: string; help: string };

function SignIn({ target, title, label, help, onDone }: SignInWords & { onDone: () => void }) {
  const [secret, setSecret] = useState("");
  const [error, setError] = useState("");
  const [busy, setBusy] = useState(false);
  async function submit(event: FormEvent) {
    event.preventDefault();
    const typed = secret.trim();
    if (!/^[!-~]+$/.test(typed)) return setError("Paste it as you received it, without blanks.");
    setBusy(true);
    try {
      await call(target, { headers: { Authorization: `Bearer ${typed}` } });
      token.set(typed);
      onDone();
    } catch (failure) {
      setError(sentence((failure as Error).message));
    }
    setBusy(false);
  }
  return (
    <Container component="main" size={440} pt="15vh">
      <Paper component="form" withBorder p="xl" onSubmit={submit}>
        <Stack>
          <Title size="h2">{title}</Title>
          <PasswordInput
            label={label}
            description={help}
            error={error}
            value={secret}
            onChange={(event) => setSecret(event.target.value)}
            autoComplete="current-password"
            autoFocus
          />
          <Button type="submit" loading={busy}>
            Sign in
          </Button>
        </Stack>
      </Paper>
    </Container>
  );
}

/** Shows its content once `target` can be read, which behind a proxy may need no token. */
export function SignedIn<Body>({
  children,
  ...words
}: SignInWords & { children: (body: Body) => ReactNode }) {
  const answer = useApi<Body>(words.target, { refreshInterval: 15_000 });
  if (answer.error?.status === 401) return <SignIn {...words} onDone={() => answer.mutate()} />;
  // A passing failure must not take away a form that is being filled in.
  if (answer.data) return children(answer.data);
  return (
    <Container component="main" pt="15vh">
      <Loaded answer={answer}>{children}</Loaded>
    </Container>
  );
}

function signOut() {
  token.clear();
  location.reload();
}

export function Frame(props: {
  product: string;
  user: string;
  menu?: ReactNode;
  children: ReactNode;
}) {
  return (
    <>
      <header className="top-bar">
        <Container size="lg" py="sm">
          <Group gap="sm">
            <Text fw={700} size="lg" mr="sm">
              {props.product}
            </Text>
            {props.menu}
            <Group gap="sm" ml="auto">
              <Text size="sm" c="dimmed">
                {props.user}
              </Text>
              {token.get() && (
                <Button variant="default" size="xs" onClick={signOut}>
                  Sign out
                </Button>
              )}
            </Group>
          </Group>
        </Container>
      </header>
      <Container component="main" size="lg" py="lg">
        <Stack>{props.children}</Stack>
      </Container>
    </>
  );
}
