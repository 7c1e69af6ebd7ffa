/** Works out whether the user brought a bundle, a log or a test, and sends it to the server. */

import { get, post, query } from "../api/http";
import type { Bundle, BundleLink, Content, ImportedFailure, ImportedLog } from "../api/types";
import { contentOf, folderOf, nameOf, type Picked } from "../files";

export interface Log {
  text: Blob;
  /** Inputs that the user supplied, by their paths in the source tree. */
  files: Record<string, Content>;
  /** The commit of the server's checkout that the other inputs come from. */
  commit?: string;
  failures: ImportedFailure[];
}

export type Taken = { bundle: BundleLink } | { log: Log };

const MOST_TRIED = 4;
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
  // A source can look like a log, so each likely file is tried, the smallest first.
  const likely = read.filter(({ text }) => LOG_SIGN.test(text) || !test);
  for (const { file } of likely
    .toSorted((a, b) => a.text.length - b.text.length)
    .slice(0, MOST_TRIED)) {
    const log = await importLog({ text: file, files: {} });
    // A test can expect the words with which a log reports a failure.
    if (!log.failures.some((it) => !test || it.suite || it.commands > 0)) continue;
    const others = picked.filter((it) => it.file !== file);
    return { log: await supplyByName(await supplyTests(log, others), others) };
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
  // A file that was chosen alone has lost its folder. It goes where the test names it.
  const placed = others.map(({ path, file }) => {
    const named = test.text.match(/(?<=%[Sp]\/)[\w./+-]+/g)?.find((it) => nameOf(it) === path);
    return { path: named && !named.includes("..") ? folderOf(test.path) + named : path, file };
  });
  const files = Object.fromEntries(await Promise.all(placed.map(entryOf)));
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

/** With `test`, only that failure is imported. */
export async function importLog(
  { text, files, commit }: Omit<Log, "failures">,
  test?: string,
): Promise<Log> {
  const body =
    Object.keys(files).length > 0
      ? { log: await text.text(), files }
      : new Blob([text], { type: "text/plain" });
  const { failures } = await post<ImportedLog>(`/logs${query({ commit, test })}`, body);
  return { text, files, commit, failures };
}

/** Imports a failure that the server only listed, as it does past its first hundred. */
export async function importOne(log: Log, test: string): Promise<Log> {
  const { failures } = await importLog(log, test);
  const newer = (old: ImportedFailure) =>
    failures.find((it) => it.test === old.test && it.suite === old.suite);
  return { ...log, failures: log.failures.map((it) => newer(it) ?? it) };
}

/** The user's own copy of a test goes before the checkout's. */
async function supplyTests(log: Log, picked: Picked[]): Promise<Log> {
  const inputs: Picked[] = [];
  for (const { suite, test, bundle } of log.failures) {
    const own = bestFor(test, picked);
    if (!suite || !bundle || !own) continue;
    const { manifest } = await get<Bundle>(`/bundles/${bundle.id}`);
    inputs.push({ path: manifest.test, file: own.file });
  }
  return inputs.length > 0 ? supply(log, inputs) : log;
}

/** The file that shares the longest tail with `path`, and the shortest of those. None if two do. */
function bestFor(path: string, picked: Picked[]): Picked | undefined {
  const wanted = path.split("/").reverse();
  const score = (it: Picked) => {
    const names = it.path.split("/").reverse();
    const shared = names.findIndex((name, at) => name !== wanted[at]);
    return shared < 0 ? names.length + 0.5 : shared;
  };
  const [best, next] = picked.filter((it) => score(it) > 0).toSorted((a, b) => score(b) - score(a));
  return best && (!next || score(next) < score(best)) ? best : undefined;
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
    const match = bestFor(path, picked);
    return match && !(path in log.files) ? [{ path, file: match.file }] : [];
  });
  // No file serves twice, as a test and as its input of the same name.
  const rest = picked.filter(({ file }) => !inputs.some((it) => it.file === file));
  return inputs.length > 0 ? supplyByName(await supply(log, inputs), rest) : log;
}
