import { get } from "../api/http";
import { follow, markdownOf, type Progress } from "../api/jobs";
import type { Matrix, Outcome } from "../api/types";
import { type Loading, useLoad } from "../ui/loading";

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
}

/**
 * Runs a bundle on a grid. A visitor who may not run anything, for want of a token or because the
 * server is busy, still gets what earlier runs found.
 */
export function useRun(bundle: string, toolchains?: string[], rocm?: string[]): Run {
  const request = { bundle, toolchains, rocm };
  const key = JSON.stringify(request);
  const { value, error, retry } = useLoad<Progress<Matrix, Outcome>>(key, (signal, show) =>
    follow("runs", request, signal, show),
  );
  const isWanting = error || (value && !value.result);
  const known = useLoad(isWanting ? key : undefined, (signal) =>
    get<Matrix>(`/bundles/${bundle}/outcomes`, signal),
  ).value;

  const matrix = value?.result ?? (error && known?.runs.length ? known : undefined);
  const outcomes = matrix?.runs ?? [...(value?.parts ?? []), ...(known?.runs ?? [])];
  const report = async () => {
    const job = value?.result
      ? value
      : await follow("runs", request, new AbortController().signal, () => {});
    return markdownOf(job.path);
  };
  return { outcomes, matrix, known, report, job: value, error, retry };
}
