/** The address holds all that is selected, so Back and shared links work. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

/** New values for the query. `undefined` removes a key. */
export type Change = Record<string, string | undefined>;

export function useAddress(): URL {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    const update = () => setHref(location.href);
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return new URL(href);
}

/** With `replace`, Back skips this step, as it should for each keystroke in a field. */
export function go(href: string, { replace = false } = {}) {
  const target = new URL(href, location.href);
  if (target.href !== location.href)
    history[replace ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The current address with a changed query. */
export function changed(change: Change, path = location.pathname): string {
  const query = new URLSearchParams(location.search);
  for (const [key, value] of Object.entries(change)) {
    if (value === undefined) query.delete(key);
    else query.set(key, value);
  }
  const text = query.toString().replace(/%(2C|2F|3A|40)/g, decodeURIComponent);
  return text ? `${path}?${text}` : path;
}

interface LinkProps {
  href: string;
  class?: string;
  label?: string;
  current?: boolean;
  onFollow?: () => void;
  children: ComponentChildren;
}

/** A link within the page. With a modifier key it does what the browser would. */
export function Link({ href, label, current, onFollow, children, ...rest }: LinkProps) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(href);
    onFollow?.();
  };
  return (
    <a
      href={href}
      aria-label={label}
      aria-current={current || undefined}
      onClick={follow}
      {...rest}
    >
      {children}
    </a>
  );
}
