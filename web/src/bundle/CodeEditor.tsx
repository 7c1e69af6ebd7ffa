import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editor } from "../editor/editor";
import { useLoad } from "../ui/loading";
import { Problem } from "../ui/Notice";

interface Props {
  path: string;
  /** Without one it is hidden, and keeps each file's undo history meanwhile. */
  text?: string;
  failingLines: number[];
  /** A line to go to. */
  jump?: number;
  onJumped?: () => void;
  onChange: (path: string, text: string) => void;
}

export function CodeEditor({ path, text, failingLines, jump, onJumped, onChange }: Props) {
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

  useLayoutEffect(() => {
    if (text !== undefined) editor?.show(path, text);
  }, [editor, path, text]);
  useEffect(
    () => editor?.markFailing(failingLines),
    [editor, path, text === undefined, failingLines.join()],
  );
  useEffect(() => {
    if (!jump || !editor) return;
    editor.goTo(jump);
    onJumped?.();
  }, [editor, jump]);

  return (
    <>
      <Problem of={script} />
      <div class="editor" hidden={text === undefined} ref={parent} />
    </>
  );
}
