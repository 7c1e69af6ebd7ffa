import { useEffect } from "preact/hooks";
import { markdownOf, type Progress, watch } from "../api/jobs";
import type { Judged, Triage } from "../api/types";
import { Copy } from "../ui/Copy";
import { JobState } from "../ui/JobState";
import { useLoad } from "../ui/loading";
import { Problem } from "../ui/Notice";

const VERDICTS: Record<Judged["verdict"], [title: string, tone: string]> = {
  "caused-by-change": ["Caused by the change", "bad"],
  "cannot-tell": ["Cannot tell", "none"],
  flaky: ["Flaky", "odd"],
  "already-failing": ["Already failing", "odd"],
  "not-reproduced": ["Not reproduced", "good"],
};

/** A log's failures by verdict, each with its evidence. */
export function TriagePage({ id }: { id: string }) {
  const path = `/triages/${id}`;
  const job = useLoad<Progress<Triage, never>>(path, (signal, show) => watch(path, signal, show));
  const triage = job.value?.result;
  useEffect(() => {
    document.title = triage?.summary ?? "Whose failure is it?";
  }, [triage]);
  return (
    <main class="start">
      <h1 class="sentence">{triage?.summary ?? "Whose failure is it?"}</h1>
      <Problem of={job} />
      {!triage && !job.error && <JobState job={job.value} doing="Running both sides" canCancel />}
      {triage && (
        <div class="bar">
          <p class="quiet grow words">
            From <code>{triage.base.slice(0, 12)}</code> to <code>{triage.head.slice(0, 12)}</code>
          </p>
          <Copy what="link" text={() => location.href} />
          <Copy what="comment" text={() => markdownOf(path)} />
        </div>
      )}
      {Object.entries(VERDICTS).map(([verdict, [title, tone]]) => {
        const failures = triage?.failures.filter((it) => it.verdict === verdict) ?? [];
        if (failures.length === 0) return null;
        return (
          <section key={verdict} aria-label={title}>
            <h2>
              {title} <span class={`status ${tone}`}>{failures.length}</span>
            </h2>
            <ul class="card failures">
              {failures.map((it) => (
                <Failure key={`${it.suite} ${it.test}`} {...it} />
              ))}
            </ul>
          </section>
        );
      })}
    </main>
  );
}

function Failure({ suite, test, evidence, head, link, command }: Judged) {
  return (
    <li class="stack">
      <div class="bar">
        <code class="grow">{suite ? `${suite} :: ${test}` : test}</code>
        {command && head && <Copy what="command" text={() => command} />}
        {link && (
          <a class="button" href={new URL(link).pathname}>
            Open<span class="offscreen"> {test}</span>
          </a>
        )}
      </div>
      <p class="sentence">{evidence}</p>
      {head?.signature && <p class="quiet words">{head.signature.summary}</p>}
    </li>
  );
}
