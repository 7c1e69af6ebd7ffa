import { useMemo } from "preact/hooks";
import { changed, Link } from "../address";
import type { DiffLine, OutputDiff } from "../api/types";
import { Rows } from "../ui/Rows";
import { type Row, rowsOf } from "./rows";

const SIGNS = { same: " ", removed: "−", added: "+" };

/** The differences in one output. */
export function Changes({
  output,
  label,
  isSplit,
}: {
  output: OutputDiff;
  label: string;
  isSplit: boolean;
}) {
  const rows = useMemo(() => rowsOf(output, isSplit), [output, isSplit]);
  const { name, removed, added, sizes, hunks, focus } = output;
  const telling = hunks[focus[0]]?.lines[focus[1]];
  const target = useMemo(
    () => rows.findIndex((it) => !("folded" in it) && [it.left, it.right].includes(telling)),
    [rows, telling],
  );

  const row = (row: Row, index: number) => {
    if ("folded" in row) {
      const count = row.folded === 1 ? "1 unchanged line" : `${row.folded} unchanged lines`;
      return (
        <Link key={index} class="fold" href={changed({ whole: "1" })}>
          ⋯ {row.folded ? count : "unchanged arguments"}
        </Link>
      );
    }
    return isSplit ? (
      <div key={index} class="pair">
        <Line line={row.left} numbers={["before"]} />
        <Line line={row.right} numbers={["after"]} />
      </div>
    ) : (
      <Line key={index} line={row.left} numbers={["before", "after"]} />
    );
  };

  return (
    <div>
      <h3 class="caption">
        {name}{" "}
        {!sizes && (
          <small>
            −{removed} +{added}
          </small>
        )}
      </h3>
      {sizes && (
        <p class="quiet">
          The bytes differ and are not text: {sizes[0]} bytes, then {sizes[1]}.
        </p>
      )}
      {rows.length > 0 && (
        <Rows class="tall" label={`Differences in ${name}, ${label}`} {...{ rows, row, target }} />
      )}
    </div>
  );
}

function Line({ line, numbers }: { line?: DiffLine; numbers: ("before" | "after")[] }) {
  if (!line) return <div class="row absent" />;
  return (
    <div class={`row ${line.change}`}>
      {numbers.map((side) => (
        <span key={side} class="number">
          {line[side]}
        </span>
      ))}
      <span class="sign">{SIGNS[line.change]}</span>
      <span>
        {line.spans.map(({ text, changed }, at) => (changed ? <mark key={at}>{text}</mark> : text))}
      </span>
    </div>
  );
}
