import { get, send, query as toQuery } from "../api/http";
import { follow, markdownOf, type Progress } from "../api/jobs";
import type { Matrix, Outcome } from "../api/types";
import { type Loading, useLoad } from "../ui/loading";
import { conditionsOf } from "./conditions";

export interface Run extends Pick<Loading<unknown>, "error" | "retry"> {
  /** The cells that are known so far. */
  outcomes: Outcome[];
  /** The verdict and the groups, once all cells are known. */
  matrix?: Matrix;
  /** What earlier runs found, while this one has no result. */
  known?: Matrix;
  job?: Progress<Matrix, Outcome>;
  /** The Markdown report. */
  report: () => Promise<string>;
  /** The command line that repeats it. */
  command: () => Promise<string>;
}

/**
 * Runs a bundle on a grid. A visitor who may not run anything, for want of a token or because the
 * server is busy, still gets what earlier runs found. `ownGrid` is what the defaults mean.
 */
export function useRun(
  bundle: string,
  query: URLSearchParams,
  ownGrid?: Record<string, string>,
): Run {
  const [toolchains, rocm] = ["t", "rocm"].map((key) => query.get(key)?.split(","));
  const conditions = { ...conditionsOf(query), repeat: Number(query.get("repeat")) || undefined };
  const request = { bundle, toolchains, rocm, ...conditions };
  const key = JSON.stringify(request);
  const { value, error, retry } = useLoad<Progress<Matrix, Outcome>>(key, (signal, show) =>
    follow("runs", request, signal, show),
  );
  // Earlier runs were plain ones, so they say nothing about a run under conditions.
  const isPlain = !Object.values(conditions).some(Boolean);
  const isWanting = ownGrid && isPlain && (error || (value && !value.result));
  const path = `/bundles/${bundle}/outcomes${toQuery({
    toolchains: query.get("t") ?? ownGrid?.toolchains,
    rocm: query.get("rocm") ?? ownGrid?.rocm,
  })}`;
  const known = useLoad(isWanting ? key : undefined, (signal) => get<Matrix>(path, signal)).value;

  const matrix = value?.result ?? (error && known?.runs.length ? known : undefined);
  const outcomes = matrix?.runs ?? [...(value?.parts ?? []), ...(known?.runs ?? [])];
  const finished = async () =>
    value?.result ? value : follow("runs", request, new AbortController().signal, () => {});
  const report = async () => markdownOf((await finished()).path);
  const command = async () => (await send(`${(await finished()).path}/command`)).text();
  return { outcomes, matrix, known, report, command, job: value, error, retry };
}
