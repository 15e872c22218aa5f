import { createContext, useContext } from "react";
import type { Session } from "./types";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("This component needs a session.");
  return session;
}

export function useIsAdmin(): boolean {
  return useSession().role === "admin";
}
