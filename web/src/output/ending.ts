import type { Ending } from "../api/types";

const SIGNALS: Record<number, string> = { 4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 11: "SIGSEGV" };

export function describeEnding(ending?: Ending | null): string {
  if (!ending) return "not run";
  if (ending.signal) return SIGNALS[ending.signal] ?? `signal ${ending.signal}`;
  return typeof ending.exit_code === "number" ? `exit code ${ending.exit_code}` : "stopped";
}
