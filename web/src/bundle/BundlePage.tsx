import { useEffect, useState } from "preact/hooks";
import { changed, go, Link } from "../address";
import { get, post } from "../api/http";
import { follow } from "../api/jobs";
import type { Bundle, BundleLink, Checked, Layouts, Server, Toolchains } from "../api/types";
import { useAction, useLoad } from "../ui/loading";
import { Problem, Waiting } from "../ui/Notice";
import { isFailure } from "../ui/Status";
import { BotRecord } from "./BotRecord";
import { Circumstances } from "./Circumstances";
import { cellOf, gridOf, outcomeAt, ownLayout, parseCell } from "./cells";
import { useDraft } from "./draft";
import { Grid } from "./Grid";
import { Headline } from "./Headline";
import { failingPlaces, type Place } from "./places";
import { useRun } from "./run";
import { Source } from "./Source";
import { Views } from "./Views";

export function BundlePage({ id, query }: { id: string; query: URLSearchParams }) {
  const listed = (key: string) => query.get(key)?.split(",");
  const described = useLoad(id, (signal) => get<Bundle>(`/bundles/${id}`, signal));
  const offers = useLoad("offers", async () => {
    const all = await Promise.all([
      get<Toolchains>("/toolchains"),
      get<Layouts>("/layouts"),
      get<Server>("/server"),
    ]);
    return { ...all[0], ...all[1], server: all[2] };
  });
  const releases = offers.value?.toolchains.filter((it) => it.release).map((it) => it.name) ?? [];
  const ownGrid = described.value &&
    offers.value && { toolchains: releases.join(), rocm: ownLayout(described.value) };
  const run = useRun(id, query, ownGrid);
  const draft = useDraft(id);
  const saving = useAction();
  const checking = useAction();
  const [jump, setJump] = useState<Place>();

  // The last bundle stands in while its edited copy loads, so that the editor keeps its place.
  const bundle = described.value ?? described.last;
  useEffect(() => {
    document.title = [bundle?.name, run.matrix?.verdict].filter(Boolean).join(": ") || "repro";
  }, [bundle, run.matrix]);

  if (described.error || offers.error) {
    return (
      <main class="start">
        <h1>This reproducer cannot be opened</h1>
        <Problem of={described.error ? described : offers} />
        <Link href="/">Start a new one</Link>
      </main>
    );
  }
  if (!bundle || !offers.value) {
    return (
      <main>
        <Waiting>Loading…</Waiting>
      </main>
    );
  }

  const wanted = {
    toolchains: listed("t") ?? releases,
    layouts: listed("rocm") ?? [ownLayout(bundle)],
  };
  const isComplete = gridOf(wanted).every((cell) => outcomeAt(run.outcomes, cell));
  const shown = run.matrix?.runs.map(cellOf);
  const toolchains = [...new Set(shown?.map((it) => it.toolchain) ?? wanted.toolchains)];
  const layouts = [...new Set(shown?.map((it) => it.rocm) ?? wanted.layouts)];
  const cells = gridOf({ toolchains, layouts });
  const outcomes = cells.flatMap((cell) => outcomeAt(run.outcomes, cell) ?? []);

  const asked = parseCell(query.get("cell"));
  const outcome =
    (asked && outcomeAt(outcomes, asked)) ??
    outcomes.find((it) => it.reproduction?.verdict === "reproduced") ??
    // A timeout comes last, and must not take the view from a failure that is being read.
    outcomes.find((it) => isFailure(it.status) && it.status !== "TIMEOUT") ??
    outcomes.find((it) => isFailure(it.status)) ??
    (run.matrix && (outcomes.findLast((it) => it.status !== "UNSUPPORTED") ?? outcomes.at(-1)));

  const isOffered = offers.value.layouts.some((it) => it.name === ownLayout(bundle));
  const own = isOffered
    ? []
    : [{ name: ownLayout(bundle), description: "The bundle's own", hash: "" }];

  const save = () => {
    if (draft.isEmpty || saving.busy) return;
    saving.start(async () => {
      const files = draft.changes;
      const saved = await post<BundleLink>("/bundles", { base: id, files });
      // A user who has gone elsewhere meanwhile never sees the new link, so the draft stays.
      if (!location.pathname.startsWith(`/b/${id}`)) return;
      draft.moveTo(saved.id, files);
      const own = { cell: undefined, input: undefined, reduction: undefined, search: undefined };
      go(changed(own, `/b/${saved.id}`));
      // On a narrow screen the verdict is far above the editor.
      if (innerWidth < 1000) scrollTo(0, 0);
    });
  };
  const writeChecks = () =>
    checking.start(async () => {
      const request = { bundle: id, toolchain: outcome?.toolchain };
      const { result } = await follow<Checked, never>(
        "checks",
        request,
        new AbortController().signal,
        () => {},
      );
      if (!result) return;
      if (draft.changes[bundle.manifest.test] !== undefined) {
        throw new Error("The test was edited meanwhile. Save it, and ask for fresh checks again.");
      }
      draft.set(bundle.manifest.test, result.text);
    });
  const goTo = (place: Place) => {
    go(changed({ file: place.path === bundle.manifest.test ? undefined : place.path }));
    setJump(place);
  };

  return (
    <main class="bundle">
      <Headline
        bundle={bundle}
        run={run}
        done={outcomes.length}
        total={cells.length}
        isEdited={!draft.isEmpty}
        limit={offers.value.server.timeout}
      />
      <div class="results stack">
        {!isComplete && <Problem of={run} />}
        <Grid
          {...{ toolchains, layouts, run }}
          offers={{ ...offers.value, layouts: [...own, ...offers.value.layouts] }}
          chosen={outcome && cellOf(outcome)}
        >
          <Circumstances {...{ bundle, query }} />
        </Grid>
        {bundle.manifest.bot && <BotRecord bot={bundle.manifest.bot} outcome={outcome} />}
        {outcome && described.value && (
          <Views {...{ bundle, query, outcome, outcomes, releases }} onGoTo={goTo} />
        )}
      </div>
      <div class="editing stack">
        {!draft.isEmpty && <Problem of={{ error: saving.error, retry: save }} />}
        <Problem of={checking} />
        <Source
          {...{ bundle, draft, jump }}
          isCurrent={bundle.id === id}
          chosen={query.get("file")}
          failing={outcome ? failingPlaces(bundle, outcome) : []}
          saving={saving.busy}
          onRun={save}
          checking={checking.busy}
          onChecks={writeChecks}
          onJumped={() => setJump(undefined)}
        />
      </div>
    </main>
  );
}
