import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  class?: string;
  /** Whether it starts open. */
  isOpen?: boolean;
  onOpen?: () => void;
  children: ComponentChildren;
}

/** A disclosure whose content is rendered only while it is open. */
export function Fold({ summary, isOpen = false, onOpen, children, class: name = "minor" }: Props) {
  const [open, setOpen] = useState(isOpen);
  const toggle = ({ currentTarget }: { currentTarget: HTMLDetailsElement }) => {
    setOpen(currentTarget.open);
    if (currentTarget.open) onOpen?.();
  };
  return (
    <details class={name} open={open} onToggle={toggle}>
      <summary>{summary}</summary>
      {open && <div class="stack">{children}</div>}
    </details>
  );
}
