/** The figures of docs/performance.md. Run with `BENCHMARK=1 scripts/test-page`. */

import { expect } from "@playwright/test";
import { editor, needsReleases, replaceText, store, test, verdict, view } from "./helpers";
import { ATTRIBUTES, CRASH, LONG } from "./samples";

function spread(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.round(share * (sorted.length - 1))]?.toFixed(0);
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, worst ${at(1)} ms`;
}

test("a shared link, in a browser with an empty cache", async ({ page, browser, request }) => {
  await page.goto(await store(request, { text: ATTRIBUTES }));
  await expect(verdict(page)).not.toContainText("…");
  const times: number[] = [];
  for (let round = 0; round < 20; round += 1) {
    const fresh = await (await browser.newContext()).newPage();
    await fresh.addInitScript(() => {
      new MutationObserver((_, observer) => {
        if (!document.querySelector(".cell[aria-current]")) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => performance.mark("painted")));
      }).observe(document, { childList: true, subtree: true });
    });
    await fresh.goto(page.url());
    const time = await fresh.waitForFunction(
      () => performance.getEntriesByName("painted")[0]?.startTime,
      null,
      { polling: 200 },
    );
    times.push(Number(await time.jsonValue()));
    await fresh.context().close();
  }
  console.log(`from navigation to the painted grid: ${spread(times)}`);
});

for (const functions of [1, 1000]) {
  test(`a new test of ${functions} functions`, async ({ page }) => {
    needsReleases(19, 21, 22);
    const more = Array.from({ length: functions - 1 }, (_, at) =>
      ATTRIBUTES.slice(ATTRIBUTES.lastIndexOf("define")).replace("first", `f${at}`),
    );
    const times = { verdict: [] as number[], diff: [] as number[], bisection: [] as number[] };
    const time = async (list: number[], act: () => Promise<void>, at: string, text: string) => {
      const started = performance.now();
      await act();
      await page.waitForFunction(
        ({ at, text }) => document.querySelector(at)?.textContent?.includes(text),
        { at, text },
      );
      list.push(performance.now() - started);
    };
    // Through the clipboard, since Playwright's `fill` takes many seconds for this many lines.
    const paste = async () => {
      await page.keyboard.press("Control+V");
      await page.keyboard.press("Control+Enter");
    };
    const open = (name: string) => () => view(page, name).click();
    for (let round = 0; round < 9; round += 1) {
      await page.goto("/");
      await page.getByLabel("A test or a log").selectText();
      const text = `${ATTRIBUTES}${more.join("")}; ${round}\n`;
      await page.evaluate((text) => navigator.clipboard.writeText(text), text);
      await time(times.verdict, paste, "h1", "fails since");
      await time(times.diff, open("Diff"), ".removed mark", "nocapture");
      await time(times.bisection, open("Bisect"), ".probes .after", "regression");
    }
    for (const [name, list] of Object.entries(times))
      console.log(`to the ${name}: ${spread(list)}`);
  });
}

for (const functions of [1, 1000]) {
  test(`reducing a crash among ${functions} functions`, async ({ page, request }) => {
    const more = Array.from({ length: functions }, (_, at) => `int f${at}(void) { return 0; }\n`);
    const times: number[] = [];
    for (let round = 0; round < 5; round += 1) {
      await page.goto(await store(request, { text: `${CRASH}${more.join("")}int v${round};\n` }));
      await view(page, "Reduce").click();
      const started = performance.now();
      await page.getByRole("button", { name: "Reduce" }).click();
      await page.waitForFunction(() => document.body.textContent.includes("Open the reduced"));
      times.push(performance.now() - started);
    }
    console.log(`to the reduced test: ${spread(times)}`);
  });
}

test("from a keystroke to fresh output", async ({ page }) => {
  await page.goto("/try");
  await replaceText(page, "define i32 @f() {\n  ret i32 7\n}");
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("End");
  const times: number[] = [];
  for (let round = 0; round < 20; round += 1) {
    await page.keyboard.press("Backspace");
    const started = performance.now();
    await page.keyboard.press(String(1 + (round % 9)));
    await page.waitForFunction(
      (text) => document.querySelector("[aria-label=After]")?.textContent?.includes(text),
      `$${1 + (round % 9)},`,
    );
    times.push(performance.now() - started);
  }
  console.log(`from a keystroke to both outputs: ${spread(times)}`);
});

test("scrolling a diff of 50,000 lines", async ({ page, request }) => {
  needsReleases(19, 22);
  await page.goto(`${await store(request, { text: LONG })}?t=19,22&view=diff`);
  const changes = page.getByRole("region", { name: "Differences in clang | FileCheck" });
  await changes.scrollIntoViewIfNeeded();
  await expect(editor(page)).toBeVisible();
  const frames = await changes.evaluate(async (list) => {
    const times: number[] = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 600;) {
      list.scrollTop += 100;
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times;
  });
  console.log(`between frames, at 100 pixels a frame: ${spread(frames)}`);
});
