import type { ComponentChildren } from "preact";
import { changed, go, Link } from "../address";
import type { Layouts, Outcome, Toolchains } from "../api/types";
import { isFailure, LOOKS } from "../ui/Status";
import {
  type Cell,
  describeToolchain,
  keyOf,
  labelOf,
  NO_ROCM,
  onWindows,
  outcomeAt,
  versionOf,
} from "./cells";
import type { Run } from "./run";

interface Props {
  toolchains: string[];
  layouts: string[];
  offers: Toolchains & Layouts;
  run: Run;
  chosen?: Cell;
  /** More controls. */
  children: ComponentChildren;
}

const MOST_COLUMNS = 6;

/** Toolchains across and ROCm layouts down. */
export function Grid({ toolchains, layouts, offers, run, chosen, children }: Props) {
  const hasRocm = layouts.join() !== NO_ROCM;
  const groupOf = (outcome: Outcome) =>
    run.matrix?.groups.find((group) => group.runs.includes(run.outcomes.indexOf(outcome)));

  const heading = (toolchain: string) => {
    const offer =
      offers.toolchains.find((it) => it.name === toolchain) ??
      run.outcomes.find((it) => it.toolchain === toolchain);
    return (
      <>
        {versionOf(toolchain)} <small class="quiet">{offer && describeToolchain(offer)}</small>
      </>
    );
  };
  // Many toolchains read better as rows, since a screen has more height to give than width.
  const isTurned = toolchains.length > MOST_COLUMNS && toolchains.length > layouts.length;
  const [rows, columns] = isTurned ? [toolchains, layouts] : [layouts, toolchains];
  const hasRowHeadings = hasRocm || isTurned;

  // A Windows pack that nobody has built can be chosen too, and its cell says how to build it.
  const newest = offers.toolchains.filter((it) => it.release).slice(-1);
  const choices = new Set([
    ...offers.toolchains.map((it) => it.name),
    ...newest.map((it) => onWindows(it.name)),
  ]);

  const content = (cell: Cell) => {
    const outcome = outcomeAt(run.outcomes, cell);
    if (!outcome) {
      return <span class="cell none">{run.error || run.matrix ? "not run" : <Pending />}</span>;
    }
    const { status, signature } = outcome;
    const label = status === "UNSUPPORTED" ? "cannot run" : (groupOf(outcome)?.label ?? status);
    const where = signature && isFailure(status) ? `RUN line ${signature.line}` : "";
    const repeats = run.matrix?.repeats?.[run.outcomes.indexOf(outcome)];
    const shown = new URLSearchParams(location.search).get("view");
    const view = shown === "diff" ? undefined : (shown ?? undefined);
    return (
      <Link
        href={changed({ cell: keyOf(cell), view, input: undefined, a: undefined, b: undefined })}
        class={`cell ${LOOKS[status].tone}`}
        current={chosen && keyOf(chosen) === keyOf(cell)}
      >
        <span class="offscreen">{labelOf(cell)}: </span>
        <b>
          <span aria-hidden="true">{LOOKS[status].sign} </span>
          {label}
        </b>{" "}
        {where && <span>{where}</span>}
        {repeats && (
          <span>{repeats.outcomes.map((it) => `${it.count} ${it.status}`).join(", ")}</span>
        )}
      </Link>
    );
  };

  return (
    <section class="card grid" aria-label="Outcomes">
      <div class="scrolls">
        <table class={rows.length > 3 ? "dense" : ""}>
          <thead hidden={isTurned && !hasRocm}>
            <tr>
              {hasRowHeadings && <th scope="col">{isTurned ? "Toolchain" : "ROCm"}</th>}
              {columns.map((column) => (
                <th key={column} scope="col">
                  {isTurned ? `ROCm ${column}` : heading(column)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row}>
                {hasRowHeadings && <th scope="row">{isTurned ? heading(row) : row}</th>}
                {columns.map((column) => (
                  <td key={column}>
                    {content(
                      isTurned
                        ? { toolchain: row, rocm: column }
                        : { toolchain: column, rocm: row },
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <details>
        <summary class="quiet">Choose toolchains and ROCm layouts, the triple and repeats</summary>

        <Choice
          legend="Toolchains"
          name="t"
          all={[...choices].map((name) => ({ name }))}
          chosen={toolchains}
        />
        <Choice legend="ROCm layouts" name="rocm" all={offers.layouts} chosen={layouts} />
        {children}
      </details>
    </section>
  );
}

export function Pending() {
  return <span class="spinner" role="img" aria-label="running" />;
}

interface ChoiceProps {
  legend: string;
  /** The key in the address. */
  name: string;
  all: { name: string; description?: string }[];
  chosen: string[];
}

function Choice({ legend, name, all, chosen }: ChoiceProps) {
  const names = all.map((it) => it.name);
  const choose = (names: string[]) => go(changed({ [name]: names.join(",") || undefined }));
  const toggle = (one: string) =>
    choose(names.filter((it) => chosen.includes(it) !== (it === one)));
  return (
    <fieldset class="bar">
      <legend>{legend}</legend>
      {all.map((it) => (
        <label key={it.name} title={it.description}>
          <input
            type="checkbox"
            checked={chosen.includes(it.name)}
            disabled={chosen.join() === it.name}
            onChange={() => toggle(it.name)}
          />
          {versionOf(it.name)}
        </label>
      ))}
      <button type="button" onClick={() => choose(names)}>
        All
      </button>
      <button type="button" onClick={() => choose([])}>
        Default
      </button>
    </fieldset>
  );
}
