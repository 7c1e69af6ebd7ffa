import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Rows } from "../ui/Rows";

/** Makes a link of the text `FILE:LINE:COLUMN`, if it leads anywhere. */
export type Linker = (file: string, line: number, text: string) => ComponentChildren;

interface Props {
  label: string;
  text: string;
  numbered?: boolean;
  /** A line to mark and to bring into view, from 1. */
  target?: number;
  link?: Linker;
}

const LOCATION = /^(\S+?):(\d+):\d+(?=:)/;
const TROUBLE = /\berror:|^LLVM ERROR|Assertion .*failed|^Assertion failed|^UNREACHABLE/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a test may force a tool's colours on.
const COLOUR = /\u001b\[[\d;]*m/g;

/** A tool's output. */
export function Text({ label, text, numbered, target = 0, link }: Props) {
  const lines = useMemo(() => text.replace(COLOUR, "").replace(/\n$/, "").split("\n"), [text]);
  const row = (line: string, index: number) => {
    const [location = "", file = "", number] = (link && LOCATION.exec(line)) || [];
    const tone = index + 1 === target ? "row target" : TROUBLE.test(line) ? "row trouble" : "row";
    return (
      <div key={index} class={tone}>
        {numbered && <span class="number">{index + 1}</span>}
        <span>
          {location && link?.(file, Number(number), location)}
          {line.slice(location.length)}
        </span>
      </div>
    );
  };
  return <Rows label={label} rows={lines} row={row} target={target - 1} />;
}
