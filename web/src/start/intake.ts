/** Works out whether the user brought a bundle, a log or a test, and sends it to the server. */

import { post, query } from "../api/http";
import type { BundleLink, Content, ImportedFailure, ImportedLog } from "../api/types";
import { contentOf, nameOf, type Picked } from "../files";

export interface Log {
  text: Blob;
  /** Inputs that the user supplied, by their paths in the source tree. */
  files: Record<string, Content>;
  /** The commit of the server's checkout that the other inputs come from. */
  commit?: string;
  failures: ImportedFailure[];
}

export type Taken = { bundle: BundleLink } | { log: Log };

const ZSTD_MAGIC = "40,181,47,253";
const RUN_LINE = /^[^\w\n>]*(?:REM +)?RUN:(?! at line)/m;
/** lit names a test `Suite :: path`. Only the server can tell whether such a text is a log. */
const LOG_SIGN = /\w :: \S|Stack dump:|^# Crash reproducer for/;

/** `picked` is a pasted text, which has no path, or one or more files. */
export async function take(picked: Picked[]): Promise<Taken> {
  const read = await Promise.all(picked.map(async (it) => ({ ...it, text: await it.file.text() })));
  const [first] = read;
  if (!first) throw new Error("That holds no file.");

  for (const { file } of picked) {
    if (new Uint8Array(await file.slice(0, 4).arrayBuffer()).join() !== ZSTD_MAGIC) continue;
    if (picked.length > 1) throw new Error("A bundle holds all its files. Open one by itself.");
    return { bundle: await post("/bundles", new Blob([file], { type: "application/zstd" })) };
  }

  const tests = read.filter(({ text }) => RUN_LINE.test(text));
  const [test] = tests.toSorted((a, b) => a.path.split("/").length - b.path.split("/").length);
  const mayBeLog = read.find(({ text }) => LOG_SIGN.test(text)) ?? (test ? undefined : first);
  if (mayBeLog) {
    const log = await importLog({ text: mayBeLog.file, files: {} });
    if (log.failures.length > 0) return { log: await supplyByName(log, picked) };
  }
  if (!test && /^>[>\W]*RUN:(?! at line)/m.test(first.text)) {
    throw new Error("This test is quoted as in a mail. Remove the “>” before its lines.");
  }
  if (!test) {
    throw new Error(
      "This has neither a RUN line nor a lit failure. Start a test with a line such as " +
        "“; RUN: llc < %s | FileCheck %s”, or paste more of the log.",
    );
  }

  const others = picked.filter(({ file }) => file !== test.file);
  const files = Object.fromEntries(await Promise.all(others.map(entryOf)));
  const name = test.path || undefined;
  const bundle = await post<BundleLink>("/bundles", { name, text: test.text, files });
  const exact = await contentOf(test.file);
  if (typeof exact === "string") return { bundle };
  // The API takes a new test only as text, but an edit as any bytes.
  return { bundle: await post("/bundles", { base: bundle.id, files: { [test.path]: exact } }) };
}

async function entryOf({ path, file }: Picked): Promise<[string, Content]> {
  return [path, await contentOf(file)];
}

export async function importLog({ text, files, commit }: Omit<Log, "failures">): Promise<Log> {
  const body =
    Object.keys(files).length > 0
      ? { log: await text.text(), files }
      : new Blob([text], { type: "text/plain" });
  const { failures } = await post<ImportedLog>(`/logs${query({ commit })}`, body);
  return { text, files, commit, failures };
}

/** Imports the log again, with more of the inputs that the server lacks. */
export async function supply(log: Log, inputs: Picked[]): Promise<Log> {
  const added = Object.fromEntries(await Promise.all(inputs.map(entryOf)));
  return importLog({ ...log, files: { ...log.files, ...added } });
}

/** Supplies the missing inputs that are among `picked`. A test may then name more of them. */
export async function supplyByName(log: Log, picked: Picked[]): Promise<Log> {
  const missing = log.failures.flatMap((failure) => failure.missing);
  const inputs = missing.flatMap((path) => {
    const named = picked.filter((it) => nameOf(it.path) === nameOf(path));
    const match =
      named.length > 1 ? named.find((it) => `/${path}`.endsWith(`/${it.path}`)) : named[0];
    return match && !(path in log.files) ? [{ path, file: match.file }] : [];
  });
  return inputs.length > 0 ? supplyByName(await supply(log, inputs), picked) : log;
}
