import type { Bundle, Outcome } from "../api/types";
import { nameOf } from "../files";
import { isFailure } from "../ui/Status";

/** A line of one of the bundle's files. */
export interface Place {
  path: string;
  line: number;
}

/** The place that a tool means by a path in the sandbox, or by a bare name. */
export function placeOf(bundle: Bundle, file: string, line: number): Place | undefined {
  const paths = [bundle.manifest.test, ...bundle.files.map((it) => it.path)];
  const path = paths.find((it) => file.endsWith(`/${it}`) || file === nameOf(it));
  return path ? { path, line } : undefined;
}

/** The RUN line that failed, and the directive that did not hold. */
export function failingPlaces(bundle: Bundle, { status, signature }: Outcome): Place[] {
  if (!signature || !isFailure(status)) return [];
  const { line, check } = signature;
  const directive = check && placeOf(bundle, check.file, check.line);
  return [{ path: bundle.manifest.test, line }, ...(directive ? [directive] : [])];
}
