import { useEffect, useState } from "preact/hooks";
import { go, Link } from "../address";
import { get } from "../api/http";
import type { Gallery, Intake } from "../api/types";
import { dropped, type Picked } from "../files";
import { recall, remember, useKept } from "../storage";
import { FileButton } from "../ui/FileButton";
import { RUN_KEYS, useRunKeys } from "../ui/keys";
import { useAction, useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { StatusMark } from "../ui/Status";
import { Failures } from "./Failures";
import { importLog, importOne, type Log, supply, take } from "./intake";

const PLACEHOLDER = `Paste a test, some source, an issue's text, or a bot's mail or log.
Or drop a bundle, or a test and its inputs.`;

type Unnamed = Extract<Intake, { kind: "unnamed" }>;

/** Kept so that Back returns to a log's failures. */
let lastLog: Log | undefined;
/** Changes to the list wait for one another, so that none undoes an earlier one. */
let queue: Promise<unknown> = Promise.resolve();

/** The list as it was before a reload. */
function recallLog(): Log | undefined {
  const kept = recall<Omit<Log, "text"> & { text: string }>("log");
  return kept && { ...kept, text: new Blob([kept.text]) };
}

export function Start() {
  const [text, setText] = useKept("start");
  const [name, setName] = useKept("start.name");
  const [choices, setChoices] = useState<Unnamed["choices"]>();
  const [log, showLog] = useState(() => (lastLog ??= recallLog()));
  const [dragging, setDragging] = useState(false);
  const action = useAction();
  const setLog = async (next: Log | undefined) => {
    lastLog = next;
    showLog(next);
    const kept = next && { ...next, text: await next.text.text() };
    if (!remember("log", kept)) remember("log", undefined);
  };
  const change = (work: (log: Log) => Promise<Log>) =>
    action.start(() => {
      queue = queue.catch(() => {}).then(async () => lastLog && setLog(await work(lastLog)));
      return queue;
    });

  useEffect(() => {
    document.title = "repro";
  }, []);

  const open = (picked: Picked[] | Promise<Picked[]>) =>
    action.start(async () => {
      const files = await picked;
      const { intake, log } = await take(files);
      await setLog(log);
      setChoices(intake.kind === "unnamed" ? intake.choices : undefined);
      if (intake.kind === "bundle") go(`/b/${intake.bundle.id}`);
      if (intake.kind === "source") {
        remember("trial", await files[0]?.file.text());
        go(`/try?${new URLSearchParams({ name: intake.name })}`);
      }
    });
  const run = (path = name.trim()) => {
    if (text.trim() && !action.busy) open([{ path, file: new Blob([text]) }]);
  };
  useRunKeys(() => run());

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
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <div class="bar">
          <FileButton multiple onPick={open}>
            Choose files
          </FileButton>
          <FileButton folder onPick={open}>
            Choose a folder
          </FileButton>
          <input
            aria-label="File name of the text"
            placeholder="File name, if it has one"
            spellcheck={false}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
          {action.busy && <Waiting>Reading…</Waiting>}
          <button type="button" class="primary end" disabled={!text.trim()} onClick={() => run()}>
            Run <kbd>{RUN_KEYS}</kbd>
          </button>
        </div>
      </div>
      <Problem of={action} />
      {choices && (
        <div class="notice">
          <p role="alert">The verdict depends on the file's name. Which suffix did it have?</p>
          {choices.map((it) => (
            <button key={it.name} type="button" onClick={() => run(it.name)}>
              {it.name} <StatusMark status={it.status} />
            </button>
          ))}
        </div>
      )}
      {log && (
        <Failures
          text={log.text}
          failures={log.failures}
          commit={log.commit}
          onCommit={(commit) => change((log) => importLog({ ...log, commit }))}
          onSupply={(input) => change((log) => supply(log, input))}
          onImport={(test) => change((log) => importOne(log, test))}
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
        {gallery.value?.examples.map(({ name, title, rocm, toolchains, bundle }) => (
          <li key={name}>
            <Link href={`/b/${bundle.id}${toolchains ? `?t=${toolchains}` : ""}`} class="card">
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
