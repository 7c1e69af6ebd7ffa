/** Lays a diff's lines out as rows. What changed is the server's word. */

import type { DiffLine, OutputDiff } from "../api/types";

/** A unified row has only `left`. */
export type Row = { left?: DiffLine; right?: DiffLine } | { folded: number };

export function rowsOf({ hunks }: OutputDiff, isSplit: boolean): Row[] {
  let shown = 0;
  return hunks.flatMap(({ lines }, index) => {
    const numbers = lines.flatMap((line) => line.before ?? []);
    const folded = Math.max(0, (numbers[0] ?? 1) - shown - 1);
    shown = numbers.at(-1) ?? shown;
    const rows = isSplit ? paired(lines) : lines.map((left) => ({ left }));
    // The arguments of one long command share a number, so a fold within it spans no line.
    return folded > 0 || index > 0 ? [{ folded }, ...rows] : rows;
  });
}

function paired(lines: DiffLine[]): Row[] {
  const rows: { left?: DiffLine; right?: DiffLine }[] = [];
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
