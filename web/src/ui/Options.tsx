/** Controls whose state is a key of the address. */

import { changed, go, Link } from "../address";

interface Props {
  query: URLSearchParams;
  name: string;
}

export function Switch({ query, name, children }: Props & { children: string }) {
  const isOn = query.has(name);
  const toggle = () => go(changed({ [name]: isOn ? undefined : "1" }));
  return (
    <label class="switch">
      <input type="checkbox" checked={isOn} onChange={toggle} />
      {children}
    </label>
  );
}

interface SegmentsProps {
  name: string;
  label: string;
  titles: Record<string, string>;
  chosen: string;
}

export function Segments({ name, label, titles, chosen }: SegmentsProps) {
  return (
    <nav class="segments" aria-label={label}>
      {Object.entries(titles).map(([value, title]) => (
        <Link key={value} href={changed({ [name]: value })} current={value === chosen}>
          {title}
        </Link>
      ))}
    </nav>
  );
}

interface FieldProps {
  name: string;
  label: string;
  /** What it holds at first. */
  value?: string | null;
  placeholder?: string;
  pattern?: string;
  required?: boolean;
}

/** A form's field with its label above it. */
export function Field({ label, value, ...rest }: FieldProps) {
  return (
    <label class="quiet">
      {label}
      <input defaultValue={value ?? ""} spellcheck={false} autocapitalize="off" {...rest} />
    </label>
  );
}
