import { useLayoutEffect, useState } from "preact/hooks";

export interface Loading<T> {
  value?: T;
  error?: Error;
  /** The newest value under any key, to show while the next one loads. */
  last?: T;
  retry: () => void;
}

type Load<T> = (signal: AbortSignal, show: (soFar: T) => void) => Promise<T>;

/** Loads a value whenever `key` changes. Nothing is loaded while there is no key. */
export function useLoad<T>(key: string | undefined, load: Load<T>): Loading<T> {
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState<{ key?: string; value?: T; error?: Error; last?: T }>({});
  // A plain effect would wait for a paint before it sent the request.
  useLayoutEffect(() => {
    if (key === undefined) return;
    const controller = new AbortController();
    const { signal } = controller;
    const show = (value: T) => {
      if (!signal.aborted) setState({ key, value, last: value });
    };
    load(signal, show).then(show, (error) => {
      if (signal.aborted) return;
      setState((old) => ({ ...(old.key === key ? old : { last: old.last }), key, error }));
    });
    return () => controller.abort();
  }, [key, attempt]);
  const retry = () => {
    setState((old) => ({ ...old, error: undefined }));
    setAttempt(attempt + 1);
  };
  return { ...(state.key === key ? state : { last: state.last }), retry };
}

export interface Action {
  busy: boolean;
  error?: Error;
  start: (work: () => Promise<unknown>) => void;
  retry: () => void;
}

/** Tracks something that the user set off. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "start">>({ busy: false, retry() {} });
  const start: Action["start"] = (work) => {
    const retry = () => start(work);
    setState({ busy: true, retry });
    work().then(
      () => setState({ busy: false, retry }),
      (error) => setState({ busy: false, error, retry }),
    );
  };
  return { ...state, start };
}
