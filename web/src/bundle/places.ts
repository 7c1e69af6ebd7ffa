import type { Bundle, Outcome } from "../api/types";
import { isFailure } from "../ui/Status";

/** A line of one of the bundle's files. */
export interface Place {
  path: string;
  line: number;
}

/** The place that a tool means by a path in the sandbox. */
export function placeOf(bundle: Bundle, file: string, line: number): Place | undefined {
  const paths = [bundle.manifest.test, ...bundle.files.map((it) => it.path)];
  const fitting = paths.filter((it) => `/${file}`.endsWith(`/${it}`) && !file.includes(".tmp/"));
  const [path] = fitting.sort((a, b) => b.length - a.length);
  return path ? { path, line } : undefined;
}

/** The RUN line that failed, and the directive that did not hold. */
export function failingPlaces(bundle: Bundle, { status, signature }: Outcome): Place[] {
  if (!signature || !isFailure(status)) return [];
  const { line, check } = signature;
  return [{ path: bundle.manifest.test, line }, ...(check?.source ? [check.source] : [])];
}

/** Where line `line` of `saved` is in an edited copy: the same text, as often before it. */
export function movedLine(line: number, saved: string, edited: string): number {
  if (saved === edited) return line;
  const [old, now] = [saved.split("\n"), edited.split("\n")];
  const rank = old.slice(0, line - 1).filter((it) => it === old[line - 1]).length;
  const same = now.flatMap((it, at) => (it === old[line - 1] ? [at + 1] : []));
  return same[rank] ?? same.at(-1) ?? line;
}
