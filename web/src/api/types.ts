/** The API's types. `scripts/test-page` generates `schema.d.ts` from the server's OpenAPI file. */

import type { components } from "./schema";

type Schemas = components["schemas"];

export type Artifact = Schemas["Artifact"];
export type Bisection = Schemas["Bisection"];
export type Bot = Schemas["Bot"];
export type Bundle = Schemas["BundleDescription"];
export type BundleLink = Schemas["BundleLink"];
export type Checked = Schemas["Checked"];
export type Content = Schemas["FileContent"];
export type Diff = Schemas["Diff"];
export type DiffLine = Schemas["DiffLine"];
export type Ending = Schemas["Ending"];
export type Gallery = Schemas["Gallery"];
export type ImportedFailure = Schemas["LogFailure"];
export type ImportedLog = Schemas["LogFailures"];
export type Intake = Schemas["Intake"];
export type Judged = Schemas["Judged"];
export type Layout = Schemas["LayoutFiles"];
export type Layouts = Schemas["Layouts"];
export type Matrix = Schemas["Matrix"];
export type Outcome = Schemas["Outcome"];
export type OutputDiff = Schemas["OutputDiff"];
export type PassDiff = Schemas["PassDiff"];
export type Probe = Schemas["Probe"];
export type Reduced = Schemas["Reduced"];
export type ReductionProgress = Schemas["ReductionProgress"];
export type Server = Schemas["ServerDescription"];
export type Signature = Schemas["Signature"];
export type Status = Schemas["Status"];
export type Step = Schemas["Step"];
export type Toolchain = Schemas["Toolchain"];
export type Toolchains = Schemas["Toolchains"];
export type Triage = Schemas["Triage"];
export type Trial = Schemas["Trial"];

export type Job<Result> = Omit<Schemas["Job_Matrix"], "result"> & { result?: Result | null };
