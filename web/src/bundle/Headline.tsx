import { ROOT } from "../api/http";

import type { Bundle, Matrix } from "../api/types";
import { Copy } from "../ui/Copy";
import { cellOf, ownLayout } from "./cells";
import type { Run } from "./run";

interface Props {
  bundle: Bundle;
  run: Run;
  /** How many of the grid's cells are known. */
  done: number;
  total: number;
  isEdited: boolean;
}

/** The verdict, and the ways to take it elsewhere. */
export function Headline({
  bundle,
  run: { matrix, known, job, error, report },
  done,
  total,
  isEdited,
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
        <Copy
          what="command"
          disabled={!matrix}
          text={() => (matrix ? command(bundle, matrix) : "")}
        />
        <Copy what="Markdown" disabled={!matrix} text={report} />
        <a class="button" href={`${ROOT}/bundles/${bundle.id}/download`} download>
          Download bundle
        </a>
        {isEdited && <span class="quiet">These leave out your unsaved edits.</span>}
      </div>
    </div>
  );
}

function command(bundle: Bundle, matrix: Matrix): string {
  const cells = matrix.runs.map(cellOf);
  const names = (of: "toolchain" | "rocm") => [...new Set(cells.map((it) => it[of]))].join(",");
  const rocm = names("rocm") === ownLayout(bundle) ? [] : ["--rocm", names("rocm")];
  const quote = (word: string) =>
    /^[\w.,:/+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return ["repro", "run", bundle.url, "-t", names("toolchain"), ...rocm].map(quote).join(" ");
}
