/** What outlives a reload: drafts, the theme and the token. */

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
