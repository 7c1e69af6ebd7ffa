import { ApiError, post, ROOT, send } from "./http";
import type { Job } from "./types";

export interface Progress<Result, Part> {
  /** The job's path under the API. */
  path: string;
  state: Job<Result>["state"];
  /** The cells or probes that have finished. */
  parts: Part[];
  result?: Result;
}

/** Starts a job and follows it to its end. If `signal` aborts first, the job is cancelled. */
export async function follow<Result, Part>(
  kind: "runs" | "bisections",
  request: object,
  signal: AbortSignal,
  show: (progress: Progress<Result, Part>) => void,
): Promise<Progress<Result, Part>> {
  let job = await post<Job<Result>>(`/${kind}`, request);
  const path = `/${kind}/${job.id}`;
  let progress: Progress<Result, Part> = { path, state: job.state, parts: [] };
  const update = (change: Partial<typeof progress>) => {
    progress = { ...progress, ...change };
    show(progress);
  };

  if (job.state === "queued" || job.state === "running") {
    show(progress);
    const events = new EventSource(`${ROOT}${path}/events`);
    job = await new Promise<Job<Result>>((resolve, reject) => {
      const on = (name: string, handle: (data: never) => void) =>
        events.addEventListener(name, ({ data }) => handle(JSON.parse(data) as never));
      // Each connection, and each new attempt at the job, starts again from the first part.
      on("state", ({ state }) => update({ state, parts: [] }));
      on(kind === "runs" ? "run" : "step", (part) => update({ parts: [...progress.parts, part] }));
      on("end", resolve);
      events.onerror = () => reject(new ApiError("The connection to the server was lost.", 0));
      signal.onabort = () => {
        send(path, { method: "DELETE" }).catch(() => {});
        reject(signal.reason);
      };
      if (signal.aborted) signal.onabort(new Event("abort"));
    }).finally(() => {
      signal.onabort = null;
      events.close();
    });
  }
  if (!job.result) throw new ApiError(job.error ?? "The job was cancelled.", 500);
  return { ...progress, state: job.state, result: job.result };
}

/** Gets what the server may have to work out first. It answers 202 until it has. */
export async function computed<T>(path: string, signal: AbortSignal): Promise<T> {
  for (;;) {
    const response = await send(path, { signal });
    if (response.status !== 202) return response.json();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export async function markdownOf(job: string): Promise<string> {
  return (await send(job, { headers: { Accept: "text/markdown" } })).text();
}
