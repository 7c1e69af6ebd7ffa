import { useEffect, useRef, useState } from "preact/hooks";
import { useAction } from "./loading";
import { Problem } from "./Notice";

interface Props {
  /** What is copied, such as "link". */
  what: string;
  text: () => string | Promise<string>;
  disabled?: boolean;
}

/** Browsers withhold the clipboard from plain HTTP, so there the text is shown, selected. */
export function Copy({ what, text, disabled }: Props) {
  const action = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  const [copied, setCopied] = useState(false);
  const [shown, setShown] = useState<string>();

  useEffect(() => {
    if (shown === undefined) return;
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.select();
  }, [shown]);

  const copy = async () => {
    const value = await text();
    try {
      await navigator.clipboard.writeText(value);
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      setShown(value);
    }
  };
  return (
    <>
      <button type="button" class="copy" disabled={disabled} onClick={() => action.start(copy)}>
        <span class={copied ? "unseen" : ""}>Copy {what}</span>
        <span role="status">{copied && "✓ Copied"}</span>
      </button>
      <Problem of={action} />
      {shown !== undefined && (
        <dialog ref={dialog} aria-label={`Copy ${what}`} onClose={() => setShown(undefined)}>
          <form method="dialog" class="stack">
            <p>The browser did not let the page copy. Copy the {what} from here.</p>
            <textarea readOnly rows={8} aria-label={what} value={shown} />
            <button type="submit">Close</button>
          </form>
        </dialog>
      )}
    </>
  );
}
