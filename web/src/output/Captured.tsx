/** The text that a run piped from one command to the next, or wrote to a file. */

import { useEffect, useMemo, useRef } from "preact/hooks";
import { changed, Link } from "../address";
import type { Artifact, Outcome } from "../api/types";
import { Fold } from "../ui/Fold";
import type { Loading } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { Text } from "./Text";

export interface Capture extends Loading<Outcome> {
  want: () => void;
}

interface Props {
  title: string;
  size: number;
  artifact?: Artifact | null;
  capture: Capture;
}

export function Captured({ title, size, artifact, capture }: Props) {
  const summary = (
    <>
      {title} <small>{size.toLocaleString("en")} bytes</small>
    </>
  );
  return (
    <Fold summary={summary} onOpen={capture.want}>
      <Content label={title} text={artifact?.text} capture={capture} />
    </Fold>
  );
}

/** What the failing FileCheck read, at one line. */
export function CheckInput({ capture, line }: { capture: Capture; line: number }) {
  const text = useMemo(() => capture.value && inputOf(capture.value), [capture.value]);
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    element.current?.scrollIntoView({ block: "start" });
  }, [line, text]);
  return (
    <div ref={element}>
      <div class="bar caption">
        <h3 class="grow">FileCheck's input</h3>
        <Link href={changed({ input: undefined })}>Close</Link>
      </div>
      <Content label="FileCheck's input" text={text} capture={capture} target={line} />
    </div>
  );
}

interface ContentProps {
  label: string;
  text?: string | null;
  capture: Capture;
  target?: number;
}

function Content({ label, text, capture, target }: ContentProps) {
  if (capture.error) return <Problem of={capture} />;
  if (!capture.value) return <Waiting>Loading…</Waiting>;
  if (typeof text !== "string") return <p class="quiet">The run kept no text of this.</p>;
  return text ? <Text numbered {...{ label, text, target }} /> : <p class="quiet">It is empty.</p>;
}

/** The file that the run says FileCheck read, as it was last written, or else the pipe into it. */
function inputOf({ steps, signature }: Outcome): string | null | undefined {
  const path = signature?.check?.input_path;
  if (path) return steps.flatMap((step) => step.files).findLast((it) => it.path === path)?.text;
  const stages = steps.at(-1)?.stages ?? [];
  const checker = stages.findLastIndex((it) => !it.succeeded && it.program.endsWith("FileCheck"));
  return stages[checker - 1]?.piped?.text;
}
