import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editor } from "../editor/editor";
import { useLoad } from "../ui/loading";
import { Problem } from "../ui/Notice";

interface Props {
  path: string;
  text: string;
  failingLines: number[];
  /** A line to go to. Each new object is a new request. */
  jump?: { line: number };
  onChange: (path: string, text: string) => void;
}

export function CodeEditor({ path, text, failingLines, jump, onChange }: Props) {
  const script = useLoad("editor", () => import("../editor/editor"));
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();
  const latest = useRef(onChange);
  latest.current = onChange;

  useEffect(() => {
    if (!script.value || !parent.current) return;
    const made = new script.value.Editor(parent.current, (...edit) => latest.current(...edit));
    setEditor(made);
    return () => made.destroy();
  }, [script.value]);

  useLayoutEffect(() => editor?.show(path, text), [editor, path, text]);
  useEffect(() => editor?.markFailing(failingLines), [editor, path, failingLines.join()]);
  useEffect(() => jump && editor?.goTo(jump.line), [editor, jump]);

  return (
    <>
      <Problem of={script} />
      <div class="editor" ref={parent} />
    </>
  );
}
