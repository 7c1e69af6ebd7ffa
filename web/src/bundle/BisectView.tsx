import { changed, go, Link } from "../address";
import { follow, markdownOf, type Progress, start } from "../api/jobs";
import type { Bisection, Probe } from "../api/types";
import { Copy } from "../ui/Copy";
import { fieldOf } from "../ui/forms";
import { JobState } from "../ui/JobState";
import { useAction, useLoad } from "../ui/loading";
import { Problem } from "../ui/Notice";
import { Field, Segments, Switch } from "../ui/Options";
import { LOOKS } from "../ui/Status";
import { cellOf, keyOf, labelOf, layoutToAsk, versionOf } from "./cells";
import { conditionsOf } from "./conditions";
import { Pending } from "./Grid";
import { useJob } from "./job";
import type { ViewProps } from "./Views";

const OVER = { toolchains: "Releases", rocm: "ROCm layouts", passes: "Passes", commits: "Commits" };

export function BisectView({ bundle, query, outcome, outcomes, releases: all }: ViewProps) {
  const over = Object.keys(OVER).find((it) => it === query.get("over")) ?? "toolchains";
  const cell = cellOf(outcome);
  const ticked = all.filter((name) => outcomes.some((it) => it.toolchain === name));
  const isNarrowed = over === "toolchains" && query.has("t") && ticked.length > 1;
  const [good, bad] = isNarrowed ? [ticked[0], ticked.at(-1)] : [];
  const releases = good && bad ? all.slice(all.indexOf(good), all.indexOf(bad) + 1) : all;
  const request = {
    bundle: bundle.id,
    over,
    good,
    bad,
    toolchain: over === "toolchains" || over === "commits" ? undefined : cell.toolchain,
    rocm: over === "rocm" ? undefined : layoutToAsk(bundle, cell),
    any_failure: query.has("any"),
    output: query.has("output") && over !== "passes",
    ...conditionsOf(query),
  };
  // Building commits takes long, so that search starts only when asked, and outlives the page.
  const builds = over === "commits";
  const quick = useLoad<Progress<Bisection, Probe>>(
    builds ? undefined : JSON.stringify(request),
    (signal, show) => follow("bisections", request, signal, show),
  );
  const long = useJob<Bisection, Probe>("bisections", builds ? query.get("search") : null);
  const job = builds ? long : quick;
  const starting = useAction();
  const search = (event: SubmitEvent) => {
    event.preventDefault();
    const bounds = { good: fieldOf(event, "good"), bad: fieldOf(event, "bad") };
    starting.start(async () =>
      go(changed({ search: await start("bisections", { ...request, ...bounds }) })),
    );
  };
  const { result, parts = [], path = "" } = job.value ?? {};
  const probes = result?.steps ?? parts.toSorted((a, b) => a.index - b.index);
  const names = over === "toolchains" && !result ? releases : probes.map((it) => it.name);
  const at = (name: string) => keyOf({ ...cell, [over === "rocm" ? "rocm" : "toolchain"]: name });
  const { before, after } = result ?? {};
  const isLong =
    builds || over === "passes" || (over === "rocm" && innerWidth < 700) || names.length > 10;
  const held = labelOf(over === "rocm" ? { ...cell, rocm: "none" } : cell);

  return (
    <>
      <div class="bar">
        <Segments name="over" label="Bisect over" titles={OVER} chosen={over} />
        {over !== "toolchains" && !builds && <span class="quiet">on {held}</span>}
        {over === "toolchains" && cell.rocm !== "none" && (
          <span class="quiet">with ROCm {cell.rocm}</span>
        )}
        <span class="end">
          <Switch query={query} name="any">
            Count all failures as the same
          </Switch>
          {over !== "passes" && (
            <Switch query={query} name="output">
              Any change of output
            </Switch>
          )}
        </span>
      </div>
      {builds && (
        <form class="bar fields" onSubmit={search}>
          <Field name="good" label="A commit on which it passes" required />
          <Field name="bad" label="One on which it fails" required />
          <button type="submit" class="primary" disabled={starting.busy}>
            Build and search
          </button>
        </form>
      )}
      <Problem of={starting} />
      <Problem of={job} />
      {result ? (
        <h2 class="finding sentence">{result.verdict}</h2>
      ) : (
        !job.error &&
        (!builds || query.has("search")) && (
          <JobState job={job.value} doing="Bisecting" canCancel={builds} />
        )
      )}
      <ol class={isLong ? "probes down" : "probes"} aria-label="Probes">
        {names.map((name) => {
          const probe = probes.find((it) => it.name === name);
          const look = probe && LOOKS[probe.status];
          const why = probe?.signature?.summary ?? probe?.reason ?? undefined;
          const role = name === before ? "before" : name === after ? "after" : "";
          return (
            <li key={name} class={`${look?.tone ?? "none"} ${role}`}>
              <span class="dot" aria-hidden={Boolean(look)}>
                {look?.sign ?? (!job.error && <Pending />)}
              </span>
              <b>{builds ? name.slice(0, 12) : versionOf(name)}</b>
              <small title={why}>
                {probe?.status === "UNSUPPORTED" ? "skipped" : probe?.status}
              </small>
              {role === "after" && <em>{result?.direction}</em>}
              {isLong && <span class="why quiet">{why}</span>}
            </li>
          );
        })}
      </ol>
      {result?.other_changes.map((it) => (
        <p key={it.after} class="quiet">
          It also changes between {versionOf(it.before)} and {versionOf(it.after)}.
        </p>
      ))}
      {result && (
        <div class="bar">
          {before && after && over !== "passes" && !builds && (
            <Link
              class="button primary"
              href={changed({ view: "diff", a: at(before), b: at(after) })}
            >
              Show the difference
            </Link>
          )}
          <Copy what="bisection as Markdown" text={() => markdownOf(path)} />
        </div>
      )}
    </>
  );
}
