import type { Status } from "../api/types";

/** Each status has a sign and a word as well as a colour. */
export const LOOKS: Record<Status, { sign: string; tone: "good" | "bad" | "odd" | "none" }> = {
  PASS: { sign: "✓", tone: "good" },
  XFAIL: { sign: "✓", tone: "good" },
  FAIL: { sign: "✕", tone: "bad" },
  XPASS: { sign: "✕", tone: "bad" },
  TIMEOUT: { sign: "…", tone: "odd" },
  UNRESOLVED: { sign: "?", tone: "odd" },
  UNSUPPORTED: { sign: "–", tone: "none" },
};

export function isFailure(status: Status): boolean {
  return ["bad", "odd"].includes(LOOKS[status].tone);
}

export function StatusMark({ status }: { status: Status }) {
  const { sign, tone } = LOOKS[status];
  return (
    <span class={`status ${tone}`}>
      <span aria-hidden="true">{sign}</span> {status}
    </span>
  );
}
