import { useEffect, useRef, useState } from "preact/hooks";
import { Link } from "../address";
import { get } from "../api/http";
import type { ImportedFailure, Server } from "../api/types";
import type { Picked } from "../files";
import { useKept } from "../storage";
import { TriageForm } from "../triage/TriageForm";
import { FileButton } from "../ui/FileButton";
import { fieldOf } from "../ui/forms";
import { isRunKey } from "../ui/keys";
import { useLoad } from "../ui/loading";
import { StatusMark } from "../ui/Status";

interface Props {
  text: Blob;
  failures: ImportedFailure[];
  onSupply: (input: Picked) => void;
  commit?: string;
  onCommit: (commit: string) => void;
  onImport: (test: string) => void;
}

/** A log's failures to choose from, each with the inputs that the server lacks. */
export function Failures({ text, failures, commit, onSupply, onCommit, onImport }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const server = useLoad("server", () => get<Server>("/server"));
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    onCommit(fieldOf(event, "commit"));
  };
  return (
    <section aria-labelledby="failures">
      <h2 id="failures" tabIndex={-1} ref={heading}>
        {failures.length === 1 ? "One failure" : `${failures.length} failures`} in this log
      </h2>
      <ul class="card failures">
        {failures.map(({ suite, test, status, bundle, missing, notes, error }) => (
          <li key={`${suite} ${test}`} class="stack">
            <div class="bar">
              <StatusMark status={status} />
              <code class="grow">{suite ? `${suite} :: ${test}` : test}</code>
              {error?.includes("?test=") && (
                <button type="button" onClick={() => onImport(test)}>
                  Import<span class="offscreen"> {test}</span>
                </button>
              )}
              {bundle && (
                <Link href={`/b/${bundle.id}`} class={missing.length ? "button" : "button primary"}>
                  {missing.length ? "Open anyway" : "Open"}
                  <span class="offscreen"> {test}</span>
                </Link>
              )}
            </div>
            {[
              ...(error && missing.length === 0 && !error.includes("?test=") ? [error] : []),
              ...notes,
            ].map((note) => (
              <p key={note} class="quiet words">
                {note}
              </p>
            ))}
            {missing.map((path) => (
              <Missing key={path} path={path} onGive={(file) => onSupply({ path, file })} />
            ))}
          </li>
        ))}
      </ul>
      {server.value?.source && (
        <form class="bar commit" onSubmit={submit}>
          <label class="quiet">
            Inputs come from the server's checkout, at commit{" "}
            <input name="commit" defaultValue={commit} placeholder="its work tree" />
          </label>
          <button type="submit">Import again</button>
        </form>
      )}
      {server.value?.source && <TriageForm log={text} />}
    </section>
  );
}

function Missing({ path, onGive }: { path: string; onGive: (file: Blob) => void }) {
  const [text, setText] = useKept(`missing.${path}`);
  const [isOpen, setOpen] = useState(text !== "");
  return (
    <div class="notice">
      <p>
        The server lacks <code>{path}</code>
      </p>
      <FileButton onPick={([picked]) => picked && onGive(picked.file)}>Choose file</FileButton>
      {!isOpen ? (
        <button type="button" onClick={() => setOpen(true)}>
          Paste it
        </button>
      ) : (
        <>
          <textarea
            aria-label={`Text of ${path}`}
            rows={8}
            spellcheck={false}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (!isRunKey(event)) return;
              event.stopPropagation();
              if (text.trim()) onGive(new Blob([text]));
            }}
          />
          <button
            type="button"
            class="primary"
            disabled={!text.trim()}
            onClick={() => onGive(new Blob([text]))}
          >
            Use this text
          </button>
        </>
      )}
    </div>
  );
}
