import { useEffect, useMemo, useState } from "preact/hooks";
import type { Content } from "../api/types";
import { recall, remember } from "../storage";

/** Changes to a bundle's files, by path, as the API takes them: `null` removes a file. */
export type Changes = Record<string, Content | null>;

export interface Draft {
  changes: Changes;
  isEmpty: boolean;
  /** False if the browser would not store the draft. */
  isKept: boolean;
  /** `undefined` takes back the change to that file. */
  set: (path: string, content: Content | null | undefined) => void;
  discard: () => void;
  /** Brings back what was just discarded, if anything was. */
  restore?: () => void;
  /** Hands over to the bundle that `saved` was saved as all that was typed since. */
  moveTo: (id: string, saved: Changes) => void;
}

/** The unsaved edits to one bundle, which survive a reload and which all tabs share. */
export function useDraft(id: string): Draft {
  const held = useMemo(
    () => ({ changes: recall<Changes>(`draft.${id}`) ?? {}, isKept: true, discarded: {} }),
    [id],
  );
  const [, redraw] = useState({});
  const replace = (changes: Changes) => {
    held.changes = changes;
    held.isKept = keep(id, changes);
    redraw({});
  };
  useEffect(() => {
    const adopt = ({ key }: StorageEvent) => {
      if (!key?.endsWith(`draft.${id}`) || !held.isKept) return;
      held.changes = recall<Changes>(`draft.${id}`) ?? {};
      redraw({});
    };
    addEventListener("storage", adopt);
    return () => removeEventListener("storage", adopt);
  }, [held]);
  const isEmpty = Object.keys(held.changes).length === 0;
  const canRestore = isEmpty && Object.keys(held.discarded).length > 0;
  return {
    ...held,
    isEmpty,
    restore: canRestore ? () => replace(held.discarded) : undefined,
    set(path, content) {
      const { [path]: _, ...others } = held.changes;
      replace(content === undefined ? others : { ...held.changes, [path]: content });
    },
    discard() {
      held.discarded = held.changes;
      replace({});
    },
    moveTo(next, saved) {
      const since = Object.entries(held.changes).filter(([path, it]) => saved[path] !== it);
      if (next === id) return replace(Object.fromEntries(since));
      keep(id, {});
      keep(next, Object.fromEntries(since));
    },
  };
}

function keep(id: string, changes: Changes): boolean {
  return remember(`draft.${id}`, Object.keys(changes).length > 0 ? changes : undefined);
}
