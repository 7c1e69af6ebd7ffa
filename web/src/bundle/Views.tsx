import { changed, Link } from "../address";
import type { Bundle, Outcome } from "../api/types";
import { DiffView } from "../diff/DiffView";
import { OutputView } from "../output/OutputView";
import { BisectView } from "./BisectView";
import { cellOf, keyOf } from "./cells";
import { LayoutView } from "./LayoutView";
import type { Place } from "./places";
import { ReduceView } from "./ReduceView";

export interface ViewProps {
  bundle: Bundle;
  query: URLSearchParams;
  /** The chosen cell's. */
  outcome: Outcome;
  /** The whole grid's, row by row. */
  outcomes: Outcome[];
  releases: string[];
  onGoTo: (place: Place) => void;
}

const TITLES = {
  output: "Output",
  diff: "Diff",
  bisect: "Bisect",
  reduce: "Reduce",
  rocm: "ROCm files",
};

export function Views(props: ViewProps) {
  const { bundle, query, outcome } = props;
  const view = Object.keys(TITLES).find((it) => it === query.get("view")) ?? "output";
  return (
    <section class="card" aria-label="Details">
      <div class="tabs">
        <nav aria-label="Views">
          {Object.entries(TITLES).map(([name, title]) => (
            <Link key={name} href={changed({ view: name })} current={name === view}>
              {title}
            </Link>
          ))}
        </nav>
      </div>
      <div class="padded stack">
        {view === "output" && <OutputView key={bundle.id + keyOf(cellOf(outcome))} {...props} />}
        {view === "diff" && <DiffView {...props} />}
        {view === "bisect" && <BisectView {...props} />}
        {view === "reduce" && <ReduceView {...props} />}
        {view === "rocm" && <LayoutView bundle={bundle} name={outcome.rocm.name} />}
      </div>
    </section>
  );
}
