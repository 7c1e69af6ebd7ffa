import { useEffect, useState } from "preact/hooks";
import { changed, go, Link } from "../address";
import { query, ROOT, send } from "../api/http";
import type { Bundle } from "../api/types";
import { contentOf, encodedLike, folderOf, normalized, type Picked, textOf } from "../files";
import { FileButton } from "../ui/FileButton";
import { fieldOf } from "../ui/forms";
import { RUN_KEYS, useRunKeys } from "../ui/keys";
import { useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { CodeEditor } from "./CodeEditor";
import type { Draft } from "./draft";
import { movedLine, type Place } from "./places";

interface Props {
  bundle: Bundle;
  /** False while the bundle that the address names is loading. */
  isCurrent: boolean;
  draft: Draft;
  chosen: string | null;
  failing: Place[];
  jump?: Place;
  saving: boolean;
  onRun: () => void;
  checking: boolean;
  onChecks: () => void;
  onJumped: () => void;
}

/** More files than this are chosen from a menu rather than from tabs. */
const MOST_TABS = 6;

/** The bundle's files, always open to editing. */
export function Source(props: Props) {
  const { bundle, isCurrent, draft, chosen, failing, jump, saving, checking } = props;
  const { onRun, onChecks, onJumped } = props;
  const { test, missing = [] } = bundle.manifest;
  const stored = new Map(bundle.files.map((file) => [file.path, file]));
  const listed = bundle.files.filter((file) => file.kind !== "folder").map((file) => file.path);
  const paths = [...new Set([test, ...listed, ...Object.keys(draft.changes)])].filter(
    (path) => draft.changes[path] !== null,
  );
  const path = chosen && paths.includes(chosen) ? chosen : test;
  const [adding, setAdding] = useState(false);
  useRunKeys(onRun);

  const file = stored.get(path);
  const address = `/bundles/${bundle.id}/file${query({ path })}`;
  const isText = file?.kind === "file" && !file.binary;
  const original = useLoad(isText && isCurrent ? address : undefined, async (signal) =>
    contentOf(await (await send(address, { signal })).blob()),
  );
  // After a save the editor stays in place while the same text comes from the new bundle.
  const [typed, setTyped] = useState<{ path: string; text: string }>();
  const isLoading = !isCurrent || (isText && original.value === undefined);
  const standIn = isLoading && typed?.path === path ? typed.text : undefined;
  const content = draft.changes[path] ?? original.value ?? standIn;
  const [text, saved] = [textOf(content), textOf(original.value)];
  useEffect(() => {
    if (original.value !== undefined) setTyped(undefined);
  }, [original.value]);

  // The editor knows only LF, and a file keeps the line ends that it has.
  const withLf = (text: string) => text.replace(/\r\n?/g, "\n");
  const edit = (path: string, typed: string) => {
    const isCrlf = [text, saved].some((it) => typeof it === "string" && it.includes("\r\n"));
    const edited = isCrlf ? typed.replaceAll("\n", "\r\n") : typed;
    setTyped({ path, text: edited });
    const isOriginal = saved !== undefined && typed === withLf(saved);
    draft.set(path, isOriginal ? undefined : encodedLike(content, edited));
  };
  const moved = (line: number) => movedLine(line, saved ?? "", text ?? "");
  const folder = folderOf(test);
  const label = (it: string) => (it.startsWith(folder) ? it.slice(folder.length) : `/${it}`);
  const linkTo = (it: string) => changed({ file: it === test ? undefined : it });
  const add = async (files: Picked[]) => {
    for (const { path, file } of files) {
      draft.set(path, await contentOf(file));
      go(linkTo(path));
    }
    setAdding(false);
  };
  const create = (event: SubmitEvent) => {
    event.preventDefault();
    const path = normalized(folder + fieldOf(event, "name"));
    if (paths.includes(path)) go(linkTo(path));
    else add([{ path, file: new Blob([]) }]);
  };

  return (
    <section class="card source" aria-label="Source">
      <div class="tabs">
        {paths.length > MOST_TABS ? (
          <select
            aria-label="File"
            value={path}
            onChange={(it) => go(linkTo(it.currentTarget.value))}
          >
            {paths.map((it) => (
              <option key={it} value={it}>
                {label(it)}
              </option>
            ))}
          </select>
        ) : (
          <nav aria-label="Files">
            {paths.map((it) => (
              <Link key={it} href={linkTo(it)} current={it === path}>
                {label(it)}
                {it in draft.changes && <span title="Edited"> •</span>}
              </Link>
            ))}
          </nav>
        )}
        <button
          type="button"
          class="plain end"
          aria-expanded={adding}
          onClick={() => setAdding(!adding)}
        >
          Add file
        </button>
      </div>
      {adding && (
        <form class="bar strip" onSubmit={create}>
          <input
            name="name"
            class="grow"
            aria-label="File name"
            placeholder="Inputs/a.h"
            required
          />
          <button type="submit">Create</button>
          <FileButton
            multiple
            onPick={(all) => add(all.map((it) => ({ ...it, path: folder + it.path })))}
          >
            Upload
          </FileButton>
        </form>
      )}
      {missing
        .filter((it) => !paths.includes(it))
        .map((it) => (
          <div key={it} class="notice">
            <p>
              The bundle lacks <code>{it}</code>
            </p>

            <FileButton onPick={(all) => add(all.map(({ file }) => ({ path: it, file })))}>
              Choose file
            </FileButton>
          </div>
        ))}
      <Problem of={original} />
      <CodeEditor
        path={path}
        text={text === undefined ? text : withLf(text)}
        failingLines={failing.filter((it) => it.path === path).map((it) => moved(it.line))}
        jump={jump?.path === path && !isLoading ? moved(jump.line) : undefined}
        onChange={edit}
        onJumped={onJumped}
      />
      {text === undefined && (
        <div class="editor empty quiet">
          {content ? (
            "A binary file."
          ) : file?.kind === "link" ? (
            `A link to ${file.target}`
          ) : isLoading ? (
            !original.error && <Waiting>Loading…</Waiting>
          ) : (
            <a href={ROOT + address} download={label(path)}>
              Download this binary file
            </a>
          )}
        </div>
      )}
      <div class="bar strip">
        <p class="quiet grow" role="status">
          {draft.isEmpty
            ? "Edits get a new link. This one stays as it is."
            : draft.isKept
              ? "Edited. The results are of the saved text."
              : "Edited. The browser has no room for the draft, so a reload loses it."}
        </p>
        {path !== test && (
          <button
            type="button"
            class="plain"
            onClick={() => draft.set(path, file ? null : undefined)}
          >
            Remove file
          </button>
        )}
        {path === test && draft.isEmpty && (
          <button type="button" disabled={checking} onClick={onChecks}>
            {checking ? "Writing checks…" : "Fresh CHECK lines"}
          </button>
        )}
        {!draft.isEmpty && (
          <button type="button" onClick={draft.discard}>
            Discard
          </button>
        )}
        {draft.restore && (
          <button type="button" onClick={draft.restore}>
            Undo
          </button>
        )}
        <button type="button" class="primary" disabled={draft.isEmpty || saving} onClick={onRun}>
          Save and run <kbd>{RUN_KEYS}</kbd>
        </button>
      </div>
    </section>
  );
}
