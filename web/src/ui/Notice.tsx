import type { ComponentChildren } from "preact";
import { ApiError } from "../api/http";
import { remember } from "../storage";

import { fieldOf } from "./forms";

export function Waiting({ children }: { children: ComponentChildren }) {
  return (
    <p class="waiting" role="status">
      <span class="spinner" /> {children}
    </p>
  );
}

/** What went wrong, if anything did, and the way on. */
export function Problem({ of: { error, retry } }: { of: { error?: Error; retry: () => void } }) {
  if (!error) return null;
  const status = error instanceof ApiError ? error.status : 400;
  if (status === 401)
    return <TokenForm retry={retry} wasRefused={(error as ApiError).wasRefused} />;
  const mayPass = status === 0 || status === 429 || status >= 500;
  return (
    <div class="notice problem" role="alert">
      <p class="sentence">{error.message}</p>
      {mayPass && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

function TokenForm({ retry, wasRefused }: { retry: () => void; wasRefused: boolean }) {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    remember("token", fieldOf(event, "token"));
    retry();
  };
  return (
    <form class="notice" onSubmit={submit}>
      <p role="alert">
        {wasRefused
          ? "The server did not accept this token."
          : "This server needs a token to store or run a test. Its operator can give you one."}
      </p>
      <input
        name="token"
        type="password"
        aria-label="Token"
        placeholder="Token"
        pattern="\s*[!-~]+\s*"
        autocomplete="off"
        required
      />
      <button type="submit">Use token</button>
    </form>
  );
}
