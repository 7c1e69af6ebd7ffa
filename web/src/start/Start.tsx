import { useEffect, useState } from "preact/hooks";
import { go, Link } from "../address";
import { get } from "../api/http";
import type { Gallery } from "../api/types";
import { dropped, type Picked } from "../files";
import { recall, remember } from "../storage";
import { FileButton } from "../ui/FileButton";
import { RUN_KEYS, useRunKeys } from "../ui/keys";
import { useAction, useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { Failures } from "./Failures";
import { importLog, type Log, supply, take } from "./intake";

const PLACEHOLDER = `Paste a test with RUN lines, or a bot's mail or log.
Or drop a bundle, or a test and its inputs.`;

/** Kept so that Back returns to a log's failures. */
let lastLog: Log | undefined;

export function Start() {
  const [text, setText] = useState(() => recall<string>("start") ?? "");
  const [log, setLog] = useState(lastLog);
  const [dragging, setDragging] = useState(false);
  const action = useAction();
  lastLog = log;

  useEffect(() => {
    document.title = "repro";
  }, []);

  const open = (picked: Picked[] | Promise<Picked[]>) =>
    action.start(async () => {
      setLog(undefined);
      const taken = await take(await picked);
      if ("log" in taken) setLog(taken.log);
      else go(`/b/${taken.bundle.id}`);
    });
  const run = () => {
    if (text.trim() && !action.busy) open([{ path: "", file: new Blob([text]) }]);
  };
  useRunKeys(run);

  const edit = (value: string) => {
    setText(value);
    remember("start", value || undefined);
  };
  const drag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setDragging(event.type === "dragover");
    if (event.type === "drop") open(dropped(event.dataTransfer));
  };

  return (
    <main class="start" onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <h1>Run an LLVM test on every release</h1>
      <p class="lead">
        Real llc, clang and FileCheck run it in a sandbox. You get the version where it changed, the
        difference, and a link to share.
      </p>
      <div class={dragging ? "card box dragging" : "card box"}>
        <textarea
          aria-label="A test or a log"
          placeholder={PLACEHOLDER}
          spellcheck={false}
          autocapitalize="off"
          wrap="off"
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
        />
        <div class="bar">
          <FileButton multiple onPick={open}>
            Choose files
          </FileButton>
          {action.busy && <Waiting>Reading…</Waiting>}
          <button type="button" class="primary end" disabled={!text.trim()} onClick={run}>
            Run <kbd>{RUN_KEYS}</kbd>
          </button>
        </div>
      </div>
      <Problem of={action} />
      {log && (
        <Failures
          failures={log.failures}
          onCommit={(commit) =>
            action.start(async () => setLog(await importLog({ ...log, commit })))
          }
          onSupply={(input) => action.start(async () => setLog(await supply(log, [input])))}
        />
      )}
      <Examples />
    </main>
  );
}

function Examples() {
  const gallery = useLoad("gallery", () => get<Gallery>("/gallery"));
  return (
    <section aria-labelledby="examples">
      <h2 id="examples">Examples</h2>
      <Problem of={gallery} />
      <ul class="examples">
        {gallery.value?.examples.map(({ name, title, rocm, bundle }) => (
          <li key={name}>
            <Link href={`/b/${bundle.id}`} class="card">
              <span>
                {title.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
              </span>
              <small>
                {name}
                {rocm && rocm !== "none" && ` · ROCm ${rocm}`}
              </small>
            </Link>
          </li>
        ))}
      </ul>
    </section>
  );
}
