/** A text, a command, and the output of two toolchains as you type. */

import { useEffect } from "preact/hooks";
import { changed, go } from "../address";
import { get, post } from "../api/http";
import type { BundleLink, Outcome, Toolchains, Trial } from "../api/types";
import { CodeEditor } from "../bundle/CodeEditor";
import { describeToolchain, versionOf } from "../bundle/cells";
import { Changes } from "../diff/Changes";
import { describeEnding } from "../output/ending";
import { Text } from "../output/Text";
import { useKept } from "../storage";
import { useAction, useLoad } from "../ui/loading";
import { Problem } from "../ui/Notice";
import { Switch } from "../ui/Options";

const EXAMPLE = `define i32 @average(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %half = sdiv i32 %sum, 2
  ret i32 %half
}
`;
/** How long after a keystroke the run starts, in milliseconds. */
const PAUSE = 60;

export function TrialPage({ query }: { query: URLSearchParams }) {
  const [text, setText] = useKept("trial", EXAMPLE);
  const offers = useLoad("toolchains", () => get<Toolchains>("/toolchains"));
  const all = offers.value?.toolchains ?? [];
  const name = query.get("name") ?? "input.ll";
  const command = query.get("command") ?? usualCommand(name);
  const tool = command.trim().split(" ")[0] ?? "";
  const releases = all.filter((it) => it.release);
  const able = releases.filter((it) => it.tools.includes(tool));
  const usual = (able.length > 0 ? able : releases).map((it) => it.name);
  const pair = [query.get("a") ?? usual.at(-2) ?? usual[0], query.get("b") ?? usual.at(-1)];

  const request = { name, text, command, toolchains: pair };
  const trial = useLoad(offers.value && JSON.stringify(request), async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    return post<Trial>("/trials", request, signal);
  });
  const shown = trial.value ?? trial.last;
  const sharing = useAction();
  const share = async () => {
    const { id } = await post<BundleLink>("/bundles", { name, text, command });
    go(`/b/${id}?${new URLSearchParams({ t: [...new Set(pair)].join(), file: name })}`);
  };
  useEffect(() => {
    document.title = "Try a command";
  }, []);

  const field = (key: string, label: string, value: string) => (
    <input
      aria-label={label}
      class={key}
      value={value}
      spellcheck={false}
      autocapitalize="off"
      onInput={(event) => go(changed({ [key]: event.currentTarget.value }), { replace: true })}
    />
  );
  const picker = (key: "a" | "b", label: string, chosen?: string) => (
    <select
      aria-label={label}
      value={chosen}
      onChange={(event) => go(changed({ [key]: event.currentTarget.value }))}
    >
      {all.map((it) => (
        <option key={it.name} value={it.name}>
          {versionOf(it.name)} ({describeToolchain(it)})
        </option>
      ))}
    </select>
  );
  const differences = shown?.diff?.steps.flatMap((step) => step.outputs) ?? [];

  return (
    <main class="trial">
      <h1 class="offscreen">Try a command</h1>
      <div class="bar controls">
        {field("name", "File name", name)}
        {field("command", "Command", command)}
        <Switch query={query} name="diff">
          Only the differences
        </Switch>
        <button type="button" class="primary" onClick={() => sharing.start(share)}>
          Save as a link
        </button>
      </div>
      <div class="controls stack">
        <Problem of={offers} />
        <Problem of={trial} />
        <Problem of={sharing} />
      </div>
      <section class="card" aria-label="Source">
        <CodeEditor path={name} text={text} failingLines={[]} onChange={(_, it) => setText(it)} />
      </section>
      <div
        class={trial.value ? "outputs" : "outputs stale"}
        aria-busy={!trial.value && !trial.error}
      >
        {(["a", "b"] as const).map((key, side) => (
          <section key={key} class="card padded stack" aria-label={side ? "After" : "Before"}>
            {picker(key, side ? "Second toolchain" : "First toolchain", pair[side])}
            {!query.has("diff") && <Output outcome={shown?.runs[side]} />}
          </section>
        ))}
        {shown?.diff && (
          <div class="controls stack">
            <p class="quiet sentence" role="status">
              {shown.diff.verdict}
            </p>
            {query.has("diff") &&
              differences.map((output) => (
                <Changes key={output.name} output={output} label="trial" isSplit isOpen />
              ))}
          </div>
        )}
      </div>
    </main>
  );
}

function usualCommand(name: string): string {
  if (/\.(ll|mir)$/.test(name)) return "llc -O2";
  return `${name.endsWith(".c") ? "clang" : "clang++"} -O2 -S`;
}

function Output({ outcome }: { outcome?: Outcome }) {
  const step = outcome?.steps.at(-1);
  const label = versionOf(outcome?.toolchain ?? "");
  return (
    <>
      {outcome?.reason && <p class="notice sentence">{outcome.reason}</p>}
      {step && outcome?.status === "FAIL" && <p class="ending bad">{describeEnding(step)}</p>}
      {step?.stderr && <Text label={`stderr on ${label}`} text={step.stderr} />}
      {step?.stdout && <Text label={`stdout on ${label}`} text={step.stdout} numbered />}
      {outcome?.status === "PASS" && !step?.stdout && <p class="quiet">It printed nothing.</p>}
    </>
  );
}
