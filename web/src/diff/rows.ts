/** Lays a diff's lines out as rows. What changed is the server's word. */

import type { DiffLine, OutputDiff } from "../api/types";

/** A unified row has only `left`. */
type Pair = { left?: DiffLine; right?: DiffLine };
export type Row = Pair | Folded;

/** So many unchanged lines, from this one of the first side. */
type Folded = { folded: number; from: number };

const CONTEXT = 3;

/** A stretch of unchanged lines is folded unless `isOpen` says otherwise of its first line. */
export function rowsOf(
  { hunks }: OutputDiff,
  isSplit: boolean,
  isOpen: (from: number) => boolean,
): Row[] {
  let shown = 0;
  return hunks.flatMap(({ lines }, index) => {
    const numbers = lines.flatMap((line) => line.before ?? []);
    const gap = { folded: Math.max(0, (numbers[0] ?? 1) - shown - 1), from: shown + 1 };
    shown = numbers.at(-1) ?? shown;
    const rows = fold(isSplit ? paired(lines) : lines.map((left) => ({ left })), isOpen);
    // The arguments of one long command share a number, so a fold within it spans no line.
    return gap.folded > 0 || index > 0 ? [gap, ...rows] : rows;
  });
}

function fold(rows: Pair[], isOpen: (from: number) => boolean): Row[] {
  const isChange = (row?: Pair) => row && row.left?.change !== "same";
  const kept: Row[] = [];
  let gap: Folded | undefined;
  for (const [at, row] of rows.entries()) {
    const isNear = rows.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(isChange);
    gap = isNear ? undefined : (gap ?? { folded: 0, from: row.left?.before ?? 0 });
    if (!gap || isOpen(gap.from)) kept.push(row);
    else if (gap.folded++ === 0) kept.push(gap);
  }
  return kept;
}

function paired(lines: DiffLine[]): Pair[] {
  const rows: Pair[] = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.change === "same") {
      unpaired = rows.push({ left: line, right: line });
    } else if (line.change === "removed") {
      rows.push({ left: line });
    } else {
      rows[unpaired] = { ...rows[unpaired], right: line };
      unpaired += 1;
    }
  }
  return rows;
}
