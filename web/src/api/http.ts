import { recall, remember } from "../storage";

export const ROOT = "/api/v1";

export class ApiError extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 if there was no reply. */
    readonly status: number,
    /** Whether a token was sent in vain. */
    readonly wasRefused = false,
  ) {
    super(message);
  }
}

/** Sends a request. Any reply but a success becomes an `ApiError` in the server's own words. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  const token = recall<string>("token");
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(ROOT + path, { ...init, headers }).catch(() => {
    throw new ApiError("The server cannot be reached.", 0);
  });
  if (response.ok) return response;
  if (response.status === 401 && token) {
    // A wrong token would also block what needs none.
    if (recall("token") === token) remember("token", undefined);
    return send(path, init).catch((error) => {
      throw error.status === 401 ? new ApiError(error.message, 401, true) : error;
    });
  }
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The server answered with status ${response.status}.`;
  const wait = response.headers.get("Retry-After");
  throw new ApiError(wait ? `${detail} (try again in ${wait} s)` : detail, response.status);
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await send(path, { signal })).json();
}

/** Posts a `Blob` as it is, and anything else as JSON. */
export async function post<T>(path: string, value: object, signal?: AbortSignal): Promise<T> {
  const body =
    value instanceof Blob ? value : new Blob([JSON.stringify(value)], { type: "application/json" });
  return (await send(path, { method: "POST", body, signal })).json();
}

export function query(values: Record<string, string | boolean | undefined>): string {
  const given = Object.entries(values).flatMap(([key, it]) => (it ? [[key, String(it)]] : []));
  return `?${new URLSearchParams(given)}`;
}
