/** What outlives a reload: drafts, the theme and the token. */

import { useEffect, useState } from "preact/hooks";

export function recall<T>(key: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(`repro.1.${key}`) ?? "");
  } catch {
    return undefined;
  }
}

/** Keeps a value, or forgets it if it is `undefined`. False means that the browser refused. */
export function remember(key: string, value: unknown): boolean {
  try {
    if (value === undefined) localStorage.removeItem(`repro.1.${key}`);
    else localStorage.setItem(`repro.1.${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** A text that the user types, which outlives a reload and which all tabs share. */
export function useKept(key: string, first = ""): [string, (text: string) => void] {
  const [text, setText] = useState(() => recall<string>(key) ?? first);
  useEffect(() => {
    const adopt = (event: StorageEvent) => {
      if (event.key === `repro.1.${key}`) setText(recall<string>(key) ?? first);
    };
    addEventListener("storage", adopt);
    return () => removeEventListener("storage", adopt);
  }, [key]);
  const keep = (next: string) => {
    setText(next);
    remember(key, next === first ? undefined : next);
  };
  return [text, keep];
}
