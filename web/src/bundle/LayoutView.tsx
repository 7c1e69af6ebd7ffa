import { get } from "../api/http";
import type { Bundle, Layout } from "../api/types";
import { useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { ownLayout } from "./cells";

type Entry = Layout["files"][number];

interface Node {
  entry?: Entry;
  children: Map<string, Node>;
}

/** A folder with more entries than this starts closed. */
const MOST_OPEN = 12;

/** A ROCm layout as a file tree. */
export function LayoutView({ bundle, name }: { bundle: Bundle; name: string }) {
  const path = name === ownLayout(bundle) ? `/bundles/${bundle.id}/layout` : `/layouts/${name}`;
  const layout = useLoad(path, (signal) => get<Layout>(path, signal));
  if (!layout.value) return layout.error ? <Problem of={layout} /> : <Waiting>Loading…</Waiting>;
  const { description, files } = layout.value;
  return (
    <>
      <h2 class="words">{description}</h2>
      {files.length > 0 ? (
        <section class="tree" aria-label={`Files of layout ${name}`}>
          <Children of={treeOf(files)} prefix="/" />
        </section>
      ) : (
        <p class="quiet">
          It holds no files. Add a ROCm layout to the grid to run the test on one.
        </p>
      )}
    </>
  );
}

function treeOf(entries: Entry[]): Node {
  const root: Node = { children: new Map() };
  for (const entry of entries) {
    let node = root;
    for (const name of entry.path.split("/").filter(Boolean)) {
      const child = node.children.get(name) ?? { children: new Map() };
      node.children.set(name, child);
      node = child;
    }
    node.entry = entry;
  }
  return root;
}

function Children({ of, prefix = "" }: { of: Node; prefix?: string }) {
  return (
    <ul>
      {[...of.children].map(([name, node]) => (
        <li key={name}>
          <Item name={prefix + name} node={node} />
        </li>
      ))}
    </ul>
  );
}

function Item({ name, node }: { name: string; node: Node }) {
  const { entry, children } = node;
  const [first] = children;
  if (first && children.size === 1 && first[1].children.size > 0) {
    return <Item name={`${name}/${first[0]}`} node={first[1]} />;
  }
  if (first) {
    return (
      <details open={children.size <= MOST_OPEN}>
        <summary>
          {name}/ {children.size > MOST_OPEN && <small>{children.size} entries</small>}
        </summary>
        <Children of={node} />
      </details>
    );
  }
  if (entry?.kind === "file" && entry.text) {
    return (
      <details>
        <summary>{name}</summary>
        <pre>{entry.text}</pre>
      </details>
    );
  }
  return (
    <span>
      {name}
      {entry?.kind === "folder" && "/"}
      {entry?.kind === "link" && <small> → {entry.target}</small>}
    </span>
  );
}
