import { changed, Link } from "../address";
import { follow, markdownOf, type Progress } from "../api/jobs";
import type { Bisection, Probe } from "../api/types";
import { Copy } from "../ui/Copy";
import { useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { Segments, Switch } from "../ui/Options";
import { LOOKS } from "../ui/Status";
import { cellOf, keyOf, labelOf, layoutToAsk, versionOf } from "./cells";
import { Pending } from "./Grid";
import type { ViewProps } from "./Views";

const OVER = { toolchains: "Releases", rocm: "ROCm layouts", passes: "Passes" };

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
    toolchain: over === "toolchains" ? undefined : cell.toolchain,
    rocm: over === "rocm" ? undefined : layoutToAsk(bundle, cell),
    any_failure: query.has("any"),
  };
  const job = useLoad<Progress<Bisection, Probe>>(JSON.stringify(request), (signal, show) =>
    follow("bisections", request, signal, show),
  );
  const { result, parts = [], path = "" } = job.value ?? {};
  const probes = result?.steps ?? parts.toSorted((a, b) => a.index - b.index);
  const names = over === "toolchains" && !result ? releases : probes.map((it) => it.name);
  const at = (name: string) => keyOf({ ...cell, [over === "rocm" ? "rocm" : "toolchain"]: name });
  const { before, after } = result ?? {};
  const isLong = over === "passes" || (over === "rocm" && innerWidth < 700) || names.length > 10;
  const held = labelOf(over === "rocm" ? { ...cell, rocm: "none" } : cell);

  return (
    <>
      <div class="bar">
        <Segments name="over" label="Bisect over" titles={OVER} chosen={over} />
        {over !== "toolchains" && <span class="quiet">on {held}</span>}
        {over === "toolchains" && cell.rocm !== "none" && (
          <span class="quiet">with ROCm {cell.rocm}</span>
        )}
        <span class="end">
          <Switch query={query} name="any">
            Count all failures as the same
          </Switch>
        </span>
      </div>
      <Problem of={job} />
      {result ? (
        <h2 class="finding sentence">{result.verdict}</h2>
      ) : (
        !job.error && <Waiting>Bisecting…</Waiting>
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
              <b>{versionOf(name)}</b>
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
          {before && after && over !== "passes" && (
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
