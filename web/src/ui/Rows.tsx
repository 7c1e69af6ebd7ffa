import type { ComponentChildren, RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

interface Props<T> {
  label: string;
  class?: string;
  rows: readonly T[];
  row: (row: T, index: number) => ComponentChildren;
  /** The index of a row to scroll the list to. */
  target?: number;
}

const BLOCK = 50;
const ROW_HEIGHT = 20;

/**
 * A scrolling list of any length. Only the blocks of rows near the viewport are in the document,
 * and the others keep their height, so rows are free to wrap.
 */
export function Rows<T>({ label, rows, row, target, class: name = "" }: Props<T>) {
  const scroller = useRef<HTMLElement>(null);
  const starts = Array.from({ length: Math.ceil(rows.length / BLOCK) }, (_, it) => it * BLOCK);
  return (
    <section class={`rows ${name}`} aria-label={label} tabIndex={0} ref={scroller}>
      {starts.map((start) => (
        <Block key={start} {...{ scroller, start, rows, row, target }} />
      ))}
    </section>
  );
}

interface BlockProps<T> extends Pick<Props<T>, "rows" | "row" | "target"> {
  scroller: RefObject<HTMLElement | null>;
  start: number;
}

function Block<T>({ scroller, start, rows, row, target = -1 }: BlockProps<T>) {
  const element = useRef<HTMLDivElement>(null);
  const [{ near, height }, setView] = useState({ near: start === 0, height: 0 });
  const count = Math.min(BLOCK, rows.length - start);
  const holdsTarget = target >= start && target < start + count;

  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting: near = false, boundingClientRect: box } = entries.at(-1) ?? {};
        setView((view) => (view.near === near ? view : { near, height: box?.height ?? 0 }));
      },
      { root: scroller.current, rootMargin: "800px 0px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [scroller]);

  useEffect(() => {
    const [list, line] = [scroller.current, element.current?.children[target - start]];
    if (!holdsTarget || !list || !line) return;
    const offset = line.getBoundingClientRect().top - list.getBoundingClientRect().top;
    list.scrollTop += offset - list.clientHeight / 2;
  }, [scroller, holdsTarget, target, start, rows]);

  if (!near && !holdsTarget) {
    return <div ref={element} style={{ height: `${height || count * ROW_HEIGHT}px` }} />;
  }
  return (
    <div ref={element}>{rows.slice(start, start + count).map((it, at) => row(it, start + at))}</div>
  );
}
