import { useState } from "preact/hooks";
import { changed, Link } from "../address";
import { query as toQuery } from "../api/http";
import { computed } from "../api/jobs";
import type { Outcome, Signature } from "../api/types";
import { cellOf, keyOf, labelOf, layoutToAsk } from "../bundle/cells";
import { conditionsOf } from "../bundle/conditions";
import { placeOf } from "../bundle/places";
import type { ViewProps } from "../bundle/Views";
import { useLoad } from "../ui/loading";
import { StatusMark } from "../ui/Status";
import { type Capture, CheckInput } from "./Captured";
import { StepView } from "./StepView";
import type { Linker } from "./Text";

const LEADS: Partial<Record<Signature["kind"], string>> = {
  assertion: "Assertion failed: ",
  unreachable: "Unreachable code ran: ",
  "fatal-error": "Fatal error: ",
};
/** The whole backtrace is in the RUN line's output. */
const TOP_FRAMES = 8;

/** One cell: why it failed, and then each RUN line. */
export function OutputView({ bundle, query, outcome, onGoTo }: ViewProps) {
  const cell = cellOf(outcome);
  const { status, reason, notes = [], signature, steps } = outcome;
  const inputLine = signature?.check ? Number(query.get("input")) : 0;

  // What was piped and written can be large, so it is fetched only when it is looked at.
  const [wanted, setWanted] = useState(false);
  const place = toQuery({
    toolchain: cell.toolchain,
    rocm: layoutToAsk(bundle, cell),
    ...conditionsOf(query),
  });
  const path = `/bundles/${bundle.id}/capture${place}`;
  const loading = useLoad(wanted || inputLine ? path : undefined, (signal) =>
    computed<Outcome>(path, signal),
  );
  const capture: Capture = { ...loading, want: () => setWanted(true) };

  const link: Linker = (file, line, text) => {
    const { check } = signature ?? {};
    const isInput = check && (file === "<stdin>" || file === check.input_path);
    if (isInput && !check.input_source) {
      return <Link href={changed({ cell: keyOf(cell), input: String(line) })}>{text}</Link>;
    }
    const source = isInput ? check.input_source : file === check?.path && check.source;
    const shift = line - ((isInput ? check.input_line : check?.line) ?? line);
    const place = source ? { ...source, line: source.line + shift } : placeOf(bundle, file, line);
    if (!place) return text;
    return (
      <button type="button" class="link" onClick={() => onGoTo(place)}>
        {text}
      </button>
    );
  };

  return (
    <>
      <div class="bar">
        <StatusMark status={status} />
        <h2>{labelOf(cell)}</h2>
      </div>
      {reason && <p class="words">{reason}</p>}
      {notes.map((note) => (
        <p key={note} class="quiet words">
          {note}
        </p>
      ))}
      {outcome.headers && (
        <p class="quiet words">The headers are from {outcome.headers.join(", ")}.</p>
      )}
      {signature && <Cause signature={signature} link={link} />}
      {inputLine > 0 && <CheckInput capture={capture} line={inputLine} />}
      {steps.map((step, index) => (
        <StepView
          key={step.line}
          {...{ step, index, capture }}
          isOpen={index === steps.length - 1}
          link={step.line === signature?.line ? link : undefined}
        />
      ))}
    </>
  );
}

function Cause({ signature, link }: { signature: Signature; link: Linker }) {
  const { kind, summary, message, check, crash } = signature;
  return (
    <section class="cause stack" aria-label="Cause">
      <h3>{check || (crash && message) ? (LEADS[kind] ?? "") + message : summary}</h3>
      {check && (
        <dl>
          <dt>
            {link(check.path ?? "", check.line, `Check, line ${check.source?.line ?? check.line}`)}
          </dt>
          <dd>
            <code>{check.text}</code>
          </dd>
          {check.input_line && (
            <>
              <dt>{link("<stdin>", check.input_line, `Input, line ${check.input_line}`)}</dt>
              <dd>
                <code>{check.input_text?.trim()}</code>
              </dd>
            </>
          )}
        </dl>
      )}
      {crash && (
        <p class="quiet">
          {signature.program} crashed
          {crash.source_file && ` in ${crash.source_file}`}
          {crash.pass && `, running “${crash.pass}”`}
          {crash.function && ` on ${crash.function}`}.
        </p>
      )}
      {crash && crash.frames.length > 0 && (
        <ol class="frames" aria-label="Backtrace">
          {crash.frames.slice(0, TOP_FRAMES).map((frame, depth) => (
            <li key={depth}>
              <span class="quiet">#{depth}</span> {frame}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
