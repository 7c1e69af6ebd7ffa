import { useMemo } from "preact/hooks";
import { changed, Link, useAddress } from "../address";
import type { DiffLine, OutputDiff } from "../api/types";
import { Fold } from "../ui/Fold";
import { Rows } from "../ui/Rows";
import { type Row, rowsOf } from "./rows";

const SIGNS = { same: " ", removed: "−", added: "+" };

interface Props {
  output: OutputDiff;
  label: string;
  isSplit: boolean;
  isOpen: boolean;
}

/** The differences in one output. */
export function Changes({ output, label, isSplit, isOpen }: Props) {
  const { name, removed, added, sizes, hunks } = output;
  // Where one side printed nothing, half of a split view would be blank.
  const hasBothSides = (["before", "after"] as const).every((side) =>
    hunks.some(({ lines }) => lines.some((line) => line[side])),
  );
  const summary = (
    <>
      {name}{" "}
      <small>{sizes ? `${sizes[0]} → ${sizes[1]} bytes, not text` : `−${removed} +${added}`}</small>
    </>
  );
  if (hunks.length === 0) return <p class="caption">{summary}</p>;
  return (
    <Fold summary={summary} isOpen={isOpen}>
      <Lines output={output} label={label} isSplit={isSplit && hasBothSides} />
    </Fold>
  );
}

function Lines({ output, label, isSplit }: Omit<Props, "isOpen">) {
  const { searchParams: query } = useAddress();
  const [isWhole, unfolded] = [query.has("whole"), query.get("unfold")?.split(",") ?? []];
  const rows = useMemo(
    () => rowsOf(output, isSplit, (from) => isWhole || unfolded.includes(String(from))),
    [output, isSplit, isWhole, unfolded.join()],
  );
  const { name, hunks, focus } = output;
  const telling = hunks[focus[0]]?.lines[focus[1]];
  const target = useMemo(
    () => rows.findIndex((it) => !("folded" in it) && [it.left, it.right].includes(telling)),
    [rows, telling],
  );

  const row = (row: Row, index: number) => {
    if ("folded" in row) {
      const count = row.folded === 1 ? "1 unchanged line" : `${row.folded} unchanged lines`;
      return (
        <Link
          key={index}
          class="fold"
          href={changed(row.folded ? { unfold: [...unfolded, row.from].join() } : { whole: "1" })}
        >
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
    <Rows
      class="tall"
      label={`Differences in ${name}, ${label}`}
      {...{ rows, row }}
      target={unfolded.length > 0 ? undefined : target}
    />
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
