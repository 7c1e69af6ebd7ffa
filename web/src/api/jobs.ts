import { ApiError, post, ROOT, send } from "./http";
import type { Job } from "./types";

const PAUSE = 1000;
const MOST_TRIES = 120;

export interface Progress<Result, Part> {
  /** The job's path under the API. */
  path: string;
  state: Job<Result>["state"];
  /** The cells or probes that have finished. */
  parts: Part[];
  build?: { commit: string; phase: string; percent?: number };
  result?: Result;
}

type Show<Result, Part> = (progress: Progress<Result, Part>) => void;

/** Starts a job, and gives its id. */
export async function start(kind: string, request: object): Promise<string> {
  return (await post<Job<never>>(`/${kind}`, request)).id;
}

export function cancel(path: string): Promise<unknown> {
  return send(path, { method: "DELETE" });
}

/** Starts a job and follows it to its end. If `signal` aborts first, the job is cancelled. */
export async function follow<Result, Part>(
  kind: string,
  request: object,
  signal: AbortSignal,
  show: Show<Result, Part>,
): Promise<Progress<Result, Part>> {
  const job = await post<Job<Result>>(`/${kind}`, request);
  const path = `/${kind}/${job.id}`;
  return watch(path, signal, show, job).catch((error) => {
    if (signal.aborted) cancel(path).catch(() => {});
    throw error;
  });
}

/** Follows the job at `path` to its end, also through a restart of the server. */
export async function watch<Result, Part>(
  path: string,
  signal: AbortSignal,
  show: Show<Result, Part>,
  known?: Job<Result>,
): Promise<Progress<Result, Part>> {
  const ask = async (pause: number): Promise<Job<Result>> =>
    (await patiently(path, signal, pause)).json();
  let job = known ?? (await ask(0));
  let progress: Progress<Result, Part> = { path, state: job.state, parts: [] };
  const update = (change: Partial<typeof progress>) => {
    progress = { ...progress, ...change };
    show(progress);
  };
  while (job.state === "queued" || job.state === "running") {
    show(progress);
    const events = new EventSource(`${ROOT}${path}/events`);
    const ended = await new Promise<Job<Result> | undefined>((resolve) => {
      const on = (name: string, handle: (data: never) => void) =>
        events.addEventListener(name, ({ data }) => handle(JSON.parse(data) as never));
      // Each connection, and each new attempt at the job, starts again from the first part.
      on("state", ({ state }) => update({ state, parts: [] }));
      for (const name of ["run", "step", "progress"]) {
        on(name, (part) => update({ parts: [...progress.parts, part], build: undefined }));
      }
      on("build", (build) => update({ build }));
      on("end", resolve);
      events.onerror = () => resolve(undefined);
      signal.onabort = () => resolve(undefined);
      if (signal.aborted) resolve(undefined);
    });
    events.close();
    job = ended ?? (await ask(PAUSE));
  }
  if (!job.result) throw new ApiError(job.error ?? "The job was cancelled.", 500);
  return { ...progress, state: job.state, result: job.result };
}

/** Gets what the server may have to work out first. It answers 202 until it has. */
export async function computed<T>(path: string, signal: AbortSignal): Promise<T> {
  for (let pause = 0; ; pause = PAUSE) {
    const response = await patiently(path, signal, pause);
    if (response.status !== 202) return response.json();
  }
}

/** Asks after `pause` milliseconds, and again for as long as a server may take to restart. */
async function patiently(path: string, signal: AbortSignal, pause: number): Promise<Response> {
  for (let tries = 1; ; tries++, pause = PAUSE) {
    signal.throwIfAborted();
    if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
    try {
      return await send(path, { signal });
    } catch (error) {
      const isAway = error instanceof ApiError && [0, 502, 503, 504].includes(error.status);
      if (!isAway || tries === MOST_TRIES) throw error;
    }
  }
}

export async function markdownOf(job: string): Promise<string> {
  return (await send(job, { headers: { Accept: "text/markdown" } })).text();
}
