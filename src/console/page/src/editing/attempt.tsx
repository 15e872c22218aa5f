import { useEffect, useRef, useState } from "react";
import { ApiError, refresh } from "../api";
import { Message } from "../components/layout";
import { sentence } from "../words";
import { diagnosticText } from "./form";

/** Runs a request that changes something, and keeps its failure. */
export function useAttempt() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError | null>(null);
  async function run(work: () => Promise<unknown>): Promise<void> {
    setBusy(true);
    setError(null);
    try {
      await work();
    } catch (failure) {
      if (failure instanceof ApiError && failure.status === 412) await refresh();
      setError(failure instanceof ApiError ? failure : new ApiError(0, String(failure)));
    }
    setBusy(false);
  }
  return { busy, error, run, clear: () => setError(null) };
}

export function Failure({ error }: { error: ApiError | null }) {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!error) return;
    const field = box.current?.closest("form")?.querySelector<HTMLElement>("[aria-invalid=true]");
    if (field) field.focus();
    else box.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  if (!error) return null;
  const causes = error.diagnostics.filter((each) => each.severity === "error").map(diagnosticText);
  return (
    <div ref={box}>
      <Message title={error.status === 0 ? "There was no answer" : "Nothing was changed"}>
        {causes.join("\n") || sentence(error.message)}
        {error.status === 412 && " What you typed is kept. Check it, and then try again."}
      </Message>
    </div>
  );
}
