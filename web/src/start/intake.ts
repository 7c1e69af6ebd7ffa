/** Sends what the user brought to the server, which says what it is. */

import { post, query } from "../api/http";
import type { Content, ImportedFailure, ImportedLog, Intake } from "../api/types";
import { contentOf, type Picked } from "../files";

export interface Log {
  text: Blob;
  /** Inputs that the user supplied, by their paths in the source tree. */
  files: Record<string, Content>;
  /** The files that came with the log, which the server finds places for. */
  loose?: Record<string, Content>;
  /** The commit of the server's checkout that the other inputs come from. */
  commit?: string;
  failures: ImportedFailure[];
}

/** `picked` is a pasted text, which may have no path, or one or more files. */
export async function take(picked: Picked[]): Promise<{ intake: Intake; log?: Log }> {
  const [first] = picked;
  if (!first) throw new Error("That holds no file.");
  const files = picked.length > 1 ? await contentsOf(picked) : undefined;
  const intake = await (files
    ? post<Intake>("/intakes", { files })
    : post<Intake>(`/intakes${query({ name: first.path })}`, new Blob([first.file])));
  if (intake.kind !== "log") return { intake };
  const { [intake.file]: _, ...loose } = files ?? {};
  const text = (picked.find((it) => it.path === intake.file) ?? first).file;
  return { intake, log: await importLog({ text, files: {}, loose }) };
}

async function contentsOf(picked: Picked[]): Promise<Record<string, Content>> {
  const twice = picked.find((it, at) => picked.findIndex(({ path }) => path === it.path) < at);
  if (twice) throw new Error(`Two files are called ${twice.path}. Choose their folder instead.`);
  const entries = picked.map(async ({ path, file }) => [path, await contentOf(file)]);
  return Object.fromEntries(await Promise.all(entries));
}

/** With `test`, only that failure is imported. */
export async function importLog(log: Omit<Log, "failures">, test?: string): Promise<Log> {
  const { text, files, loose, commit } = log;
  const body =
    Object.keys({ ...files, ...loose }).length > 0
      ? { log: await text.text(), files, loose }
      : new Blob([text], { type: "text/plain" });
  const { failures } = await post<ImportedLog>(`/logs${query({ commit, test })}`, body);
  return { ...log, failures };
}

/** Imports a failure that the server only listed, as it does past its first hundred. */
export async function importOne(log: Log, test: string): Promise<Log> {
  const { failures } = await importLog(log, test);
  const newer = (old: ImportedFailure) =>
    failures.find((it) => it.test === old.test && it.suite === old.suite);
  return { ...log, failures: log.failures.map((it) => newer(it) ?? it) };
}

/** Imports the log again, with one more of the inputs that the server lacks. */
export async function supply(log: Log, input: Picked): Promise<Log> {
  return importLog({ ...log, files: { ...log.files, ...(await contentsOf([input])) } });
}
