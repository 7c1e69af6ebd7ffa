import { useEffect, useState } from "preact/hooks";
import { ROOT } from "../api/http";

import type { Bundle } from "../api/types";
import { Copy } from "../ui/Copy";
import type { Run } from "./run";

interface Props {
  bundle: Bundle;
  run: Run;
  /** How many of the grid's cells are known. */
  done: number;
  total: number;
  isEdited: boolean;
  /** The seconds that one cell may take. */
  limit: number;
}

/** The verdict, and the ways to take it elsewhere. */
export function Headline({
  bundle,
  run: { matrix, known, job, error, report, command },
  done,
  total,
  isEdited,
  limit,
}: Props) {
  // A timeout is never cached, so its test runs again. Until then the last verdict stands.
  const isKnown = done === total && known?.runs.length === total;
  const verdict = matrix?.verdict ?? (isKnown ? known.verdict : undefined);
  const progress =
    job?.state === "queued" ? "Waiting for a worker…" : `Running… ${done} of ${total}`;
  return (
    <div class="headline">
      <code class="quiet">{bundle.name}</code>
      <h1 class={(verdict?.length ?? 0) > 130 ? "sentence long" : "sentence"} aria-live="polite">
        {verdict ?? <span class="pending">{error ? "No result yet" : progress}</span>}
      </h1>
      <div class="bar">
        <Copy what="link" text={() => location.href} />
        <Copy what="command" disabled={!matrix} text={command} />
        <Copy what="Markdown" disabled={!matrix} text={report} />
        <a class="button" href={`${ROOT}/bundles/${bundle.id}/download`} download>
          Download bundle
        </a>
        {job?.state === "running" && <Clock key={job.path} limit={limit} />}
        {isEdited && <span class="quiet">These leave out your unsaved edits.</span>}
      </div>
    </div>
  );
}

/** How long a slow run has taken, and how long it may. */
function Clock({ limit }: { limit: number }) {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((it) => it + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  if (seconds < 3) return null;
  return (
    <span class="quiet" role="timer">
      {seconds} s so far. Each cell may take {limit} s.
    </span>
  );
}
