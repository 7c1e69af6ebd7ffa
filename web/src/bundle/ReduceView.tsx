import { changed, go, Link } from "../address";
import { start } from "../api/jobs";
import type { Reduced, ReductionProgress } from "../api/types";
import { Text } from "../output/Text";
import { fieldOf } from "../ui/forms";
import { JobState } from "../ui/JobState";
import { useAction } from "../ui/loading";
import { Problem } from "../ui/Notice";
import { Field } from "../ui/Options";
import { cellOf, layoutToAsk, versionOf } from "./cells";
import { conditionsOf } from "./conditions";
import { useJob } from "./job";
import type { ViewProps } from "./Views";

export function ReduceView({ bundle, query, outcome, outcomes }: ViewProps) {
  const job = useJob<Reduced, ReductionProgress>("reductions", query.get("reduction"));
  const starting = useAction();
  const others = [...new Set(outcomes.map((it) => it.toolchain))].filter(
    (it) => it !== outcome.toolchain,
  );
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const [other, match] = [fieldOf(event, "other"), fieldOf(event, "match") || undefined];
    const request = {
      bundle: bundle.id,
      rocm: layoutToAsk(bundle, cellOf(outcome)),
      ...conditionsOf(query),
      ...(other
        ? { between: [other, outcome.toolchain], match }
        : { toolchain: outcome.toolchain }),
    };
    starting.start(async () => go(changed({ reduction: await start("reductions", request) })));
  };
  const { result, parts = [] } = job.value ?? {};
  const now = parts.at(-1);
  const doing = now ? `${now.lines} lines after ${now.attempts} attempts` : "Reducing";
  return (
    <>
      <form class="bar fields" onSubmit={submit}>
        <label class="quiet">
          Keep
          <select name="other">
            <option value="">the failure on {versionOf(outcome.toolchain)}</option>
            {others.map((it) => (
              <option key={it} value={it}>
                the difference from {versionOf(it)}
              </option>
            ))}
          </select>
        </label>
        {others.length > 0 && (
          <Field name="match" label="In a difference, a pattern that only one prints" />
        )}
        <button type="submit" class="primary" disabled={starting.busy}>
          Reduce
        </button>
      </form>
      <Problem of={starting} />
      <Problem of={job} />
      {query.has("reduction") && !result && !job.error && (
        <JobState job={job.value} doing={doing} canCancel />
      )}
      {result && (
        <>
          <h2 class="finding">
            From {result.lines_before} lines to {result.lines}
          </h2>
          <p class="sentence">{result.kept}</p>
          {result.cut_short && <p class="quiet words">It stopped early: {result.cut_short}</p>}
          <Text label="The reduced test" text={result.text} numbered />
          <div class="bar">
            <Link
              class="button primary"
              href={`/b/${result.bundle}?${new URLSearchParams({ t: result.toolchains.join() })}`}
            >
              Open the reduced test
            </Link>
          </div>
        </>
      )}
    </>
  );
}
