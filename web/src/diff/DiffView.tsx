import { changed, go } from "../address";
import { query as toQuery } from "../api/http";
import { computed } from "../api/jobs";
import type { Diff, Outcome, PassDiff } from "../api/types";
import { type Cell, cellOf, keyOf, labelOf, layoutToAsk, parseCell } from "../bundle/cells";
import { conditionsOf } from "../bundle/conditions";
import type { ViewProps } from "../bundle/Views";
import { describeEnding } from "../output/ending";
import { Fold } from "../ui/Fold";
import { useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { Segments, Switch } from "../ui/Options";
import { Changes } from "./Changes";

const STYLES = { split: "Side by side", unified: "Unified" };
/** More context than any output has lines. */
const WHOLE = String(2 ** 30);

export function DiffView({ bundle, query, outcome, outcomes }: ViewProps) {
  const [first, second] =
    (!query.has("cell") && newestChange(outcome, outcomes)) || likelyPair(outcome, outcomes);
  const a = parseCell(query.get("a")) ?? cellOf(first);
  const b = parseCell(query.get("b")) ?? cellOf(second);
  const isPair = keyOf(a) !== keyOf(b);
  const path = `/bundles/${bundle.id}/diff${toQuery({
    a: a.toolchain,
    b: b.toolchain,
    a_rocm: layoutToAsk(bundle, a),
    b_rocm: layoutToAsk(bundle, b),
    raw: query.has("raw"),
    passes: query.has("passes"),
    context: (query.has("whole") || query.has("unfold")) && WHOLE,
    ...conditionsOf(query),
  })}`;
  const subject = path.replace(/&context=\d+/, "");
  const loading = useLoad(isPair ? path : undefined, async (signal) => ({
    ...(await computed<Diff>(path, signal)),
    subject,
  }));
  // While more of the same lines load, those that are there stay, and the reader keeps their place.
  const diff = {
    ...loading,
    value: loading.value ?? (loading.last?.subject === subject ? loading.last : undefined),
  };
  const style = query.get("style") ?? (innerWidth < 700 ? "unified" : "split");
  const isSplit = style === "split";

  const cells = new Map([...outcomes.map(cellOf), a, b].map((it) => [keyOf(it), it]));
  const picker = (side: "a" | "b", label: string, cell: Cell) => (
    <select
      aria-label={label}
      value={keyOf(cell)}
      onChange={(it) => go(changed({ a: keyOf(a), b: keyOf(b), [side]: it.currentTarget.value }))}
    >
      {[...cells].map(([key, it]) => (
        <option key={key} value={key}>
          {labelOf(it)}
        </option>
      ))}
    </select>
  );

  return (
    <>
      <div class="bar">
        {picker("a", "Before", a)}
        <span aria-hidden="true">→</span>
        {picker("b", "After", b)}
        <span class="end">
          <Segments name="style" label="Style" titles={STYLES} chosen={style} />
        </span>
      </div>
      <div class="bar">
        <Switch query={query} name="passes">
          First pass that differs
        </Switch>
        <Switch query={query} name="whole">
          Unchanged lines
        </Switch>
        <Switch query={query} name="raw">
          Versions and temporary names
        </Switch>
      </div>
      <Problem of={diff} />
      {!isPair && <p class="quiet">Choose two different cells. The grid can take more of them.</p>}
      {isPair && !diff.value && !diff.error && <Waiting>Comparing…</Waiting>}
      {diff.value && <h2 class="finding sentence">{diff.value.verdict}</h2>}
      {diff.value?.passes && (
        <Passes diff={diff.value} passes={diff.value.passes} isSplit={isSplit} />
      )}
      {diff.value?.steps.map((step, index) => (
        <StepChanges key={subject + step.line} step={step} isOpen={index < 3} isSplit={isSplit} />
      ))}
    </>
  );
}

/** The newest change in the chosen cell's row, which is the one that the headline ends on. */
function newestChange(chosen: Outcome, all: Outcome[]): [Outcome, Outcome] | undefined {
  const row = all.filter((it) => it.rocm.name === chosen.rocm.name && it.status !== "UNSUPPORTED");
  const at = row.findLastIndex((it, at) => differ(it, row[at - 1] ?? it));
  const [before, after] = [row[at - 1], row[at]];
  return before && after && [before, after];
}

function differ(x: Outcome, y: Outcome): boolean {
  return x.status !== y.status || x.signature?.id !== y.signature?.id;
}

/** The chosen cell and the nearest one that ended otherwise, in the grid's order. */
function likelyPair(chosen: Outcome, all: Outcome[]): [Outcome, Outcome] {
  const at = all.indexOf(chosen);
  const nearest = [...all.slice(0, at).reverse(), ...all.slice(at + 1)]
    .filter((it) => it.status !== "UNSUPPORTED")
    .sort((x, y) => distance(x, chosen) - distance(y, chosen));
  const other = nearest.find((it) => differ(it, chosen)) ?? nearest[0] ?? chosen;
  return all.indexOf(other) < at ? [other, chosen] : [chosen, other];
}

/** A cell in the same row is nearer than one in the same column, and that than any other. */
function distance(x: Outcome, y: Outcome): number {
  return Number(x.toolchain !== y.toolchain) + 2 * Number(x.rocm.name !== y.rocm.name);
}

interface StepProps {
  step: Diff["steps"][number];
  isOpen: boolean;
  isSplit: boolean;
}

function StepChanges({ step, isOpen, isSplit }: StepProps) {
  const label = `RUN line ${step.line}`;
  const summary = (
    <>
      <b>{label}</b>
      <span class="ending none">
        {describeEnding(step.before)} → {describeEnding(step.after)}
      </span>
    </>
  );
  return (
    <Fold class="step" summary={summary} isOpen={isOpen}>
      <pre class="inset command">{step.command}</pre>
      {step.outputs.map((output, at) => (
        <Changes key={at} isOpen={at === 0} {...{ output, label, isSplit }} />
      ))}
    </Fold>
  );
}

function Passes({ diff, passes, isSplit }: { diff: Diff; passes: PassDiff; isSplit: boolean }) {
  const only = (label: string, names: string[]) =>
    names.length > 0 && (
      <details class="quiet">
        <summary>
          Passes that only {label} runs: {names.length}
        </summary>
        {names.join(", ")}
      </details>
    );
  return (
    <section class="stack" aria-label="Passes">
      <p class="sentence">{passes.verdict}</p>
      {passes.first && (
        <Changes output={passes.first.output} label="by pass" isOpen isSplit={isSplit} />
      )}
      {only(diff.before.label, passes.only_before)}
      {only(diff.after.label, passes.only_after)}
    </section>
  );
}
