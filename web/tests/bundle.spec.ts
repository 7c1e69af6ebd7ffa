import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import {
  cell,
  copied,
  editor,
  needsReleases,
  replaceText,
  repro,
  store,
  test,
  verdict,
  view,
} from "./helpers";
import { CRASH, LONG, OFFSET, SUM, SUM_FIXED } from "./samples";

test("a FileCheck error leads to the directive and to the input", async ({ page, request }) => {
  await page.goto(await store(request, { text: SUM }));
  await page.getByRole("button", { name: "Check, line 3" }).click();
  await expect(editor(page)).toBeFocused();
  expect(await page.evaluate(() => String(getSelection()))).toBe("// CHECK: int total = 42;");
  await expect(editor(page).locator(".token-directive")).toHaveText(["// RUN:", "// CHECK:"]);

  await page.getByRole("link", { name: "Input, line" }).click();
  await page.reload();
  await expect(page.locator(".row.target")).toContainText("int total = 41;");
});

test("FileCheck's input is found in a file too", async ({ page, request }) => {
  const text = SUM.replace("| FileCheck %s", "-o %t\n// RUN: FileCheck --input-file=%t %s");
  await page.goto(await store(request, { text }));
  await page.getByRole("link", { name: "Input, line" }).click();
  await expect(page.locator(".row.target")).toContainText("int total = 41;");
});

test("a crash shows its assertion and backtrace", async ({ page, request }) => {
  needsReleases(22);
  await page.goto(`${await store(request, { text: CRASH })}?t=22`);
  await expect(page.getByRole("region", { name: "Cause" })).toContainText("This is an assertion!");
  await expect(page.getByRole("list", { name: "Backtrace" })).toContainText("HandlePragma");
});

test("a draft survives a reload, and saving leaves the old link alone", async ({
  page,
  request,
}) => {
  await page.goto(await store(request, { text: SUM }));
  await replaceText(page, SUM.replace("#define TOTAL 41", '#include "Inputs/total.h"'));
  await page.getByRole("button", { name: "Add file" }).click();
  await page.getByLabel("File name").fill("Inputs/total.h");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Text of Inputs/total.h")).toBeVisible();
  await replaceText(page, "#define TOTAL 42");

  await page.reload();
  await expect(editor(page)).toHaveText("#define TOTAL 42");
  await page.getByRole("button", { name: "Save and run" }).click();
  await expect(verdict(page)).toHaveText(/^passes on/);
  await expect(editor(page)).toHaveText("#define TOTAL 42");

  await page.goBack();
  await expect(verdict(page)).toHaveText(/^fails on/);
  await expect(editor(page)).toContainText("#define TOTAL 41");
  await replaceText(page, SUM_FIXED);
  await page.getByRole("button", { name: "Discard" }).click();
  await expect(editor(page)).toContainText("#define TOTAL 41");
});

test("the editor keeps its place across a save", async ({ page, request }) => {
  await page.goto(await store(request, { text: SUM }));
  await replaceText(page, SUM_FIXED);
  await page.keyboard.press("Control+Enter");
  await expect(verdict(page)).toHaveText(/^passes on/);
  await page.keyboard.type("int more;");
  await expect(editor(page).locator(".cm-line").last()).toHaveText("int more;");
});

test("ROCm layouts make rows, trees, diffs and bisections", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("link", { name: "rocm-abi-6" }).click();
  await page.getByText("Choose toolchains and ROCm layouts").click();
  await page.getByLabel("6.4").check();
  await expect(verdict(page)).toHaveText(/with ROCm 6.2: .*fails.*; with ROCm 6.4: .*passes/);

  await view(page, "ROCm files").click();
  await expect(page.getByRole("region", { name: "Files of layout 6.2" })).toContainText("rocm-6.2");
  await cell(page, "ROCm 6.4").last().click();
  await expect(page.getByRole("region", { name: "Files of layout 6.4" })).toContainText("600.bc");

  await view(page, "Bisect").click();
  await page.getByRole("link", { name: "ROCm layouts" }).click();
  await expect(page.locator(".probes .after")).toContainText(/6\.4.*PASS.*fix/);
  await page.getByRole("link", { name: "Show the difference" }).click();
  await page.getByRole("link", { name: "Unified" }).click();
  await expect(page.locator(".removed").first()).toContainText("ABI version 6");
});

test("the diff unfolds, and names the first pass that differs", async ({ page, request }) => {
  needsReleases(19, 22);
  await page.goto(`${await store(request, { text: OFFSET })}?t=19,22&view=diff`);
  const changes = page.getByRole("region", { name: "Differences in opt | FileCheck" });
  await expect(changes).not.toContainText("@g1");
  await changes.getByRole("link", { name: "unchanged lines" }).first().click();
  await expect(changes).toContainText("@g1");
  await page.getByLabel("First pass that differs").check();
  await expect(page.getByRole("region", { name: "Passes" })).toContainText("InstCombine");
});

test("a diff of 50,000 lines keeps few of them in the document", async ({ page, request }) => {
  needsReleases(19, 22);
  await page.goto(`${await store(request, { text: LONG })}?t=19,22&view=diff`);
  const changes = page.getByRole("region", { name: "Differences in clang | FileCheck" });
  await expect(changes).toContainText("int v0 = 22;");
  await changes.press("End");
  await expect(changes).toContainText("int v49998 = 22;");
  expect(await changes.locator(".pair").count()).toBeLessThan(500);
});

test("the command, the report, the bundle and the preview agree", async ({ page, request }) => {
  const path = await store(request, { name: "fixed.c", text: SUM_FIXED });
  await page.goto(path);
  await expect(verdict(page)).toHaveText(/^passes on/);
  const words = String(await verdict(page).textContent());

  const [, ...command] = (await copied(page, "command")).split(" ");
  expect(repro(...command)).toContain("PASS");
  expect(await copied(page, "Markdown")).toContain(page.url());
  expect(await (await request.get(path)).text()).toContain(`"og:description" content="${words}"`);

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download bundle" }).click(),
  ]);
  const again = await request.post("/api/v1/bundles", {
    data: readFileSync(await download.path()),
  });
  expect((await again.json()).url).toBe(page.url());
});

test("all scripts come compressed, in under 250 kB", async ({ page, request }) => {
  const sizes: Promise<number>[] = [];
  page.on("response", (response) => {
    if (response.request().resourceType() !== "script") return;
    expect(response.headers()["content-encoding"]).toBe("gzip");
    sizes.push(response.body().then((body) => gzipSync(body).length));
  });
  await page.goto(await store(request, { text: SUM }));
  await expect(editor(page)).toBeVisible();
  expect(sizes).toHaveLength(2);
  expect((await Promise.all(sizes)).reduce((a, b) => a + b)).toBeLessThan(250_000);
});
