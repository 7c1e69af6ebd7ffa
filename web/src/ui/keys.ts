import { useEffect, useRef } from "preact/hooks";

export const RUN_KEYS = /Mac|iP/.test(navigator.platform) ? "⌘ Enter" : "Ctrl Enter";

export function isRunKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && (event.ctrlKey || event.metaKey);
}

/** Calls `run` on Ctrl-Enter or Cmd-Enter, wherever the focus is. */
export function useRunKeys(run: () => void) {
  const latest = useRef(run);
  latest.current = run;
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      if (!isRunKey(event)) return;
      // On a link, these keys open a new tab.
      if (event.target instanceof HTMLAnchorElement) return;
      event.preventDefault();
      latest.current();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}
