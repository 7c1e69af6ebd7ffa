import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect } from "@playwright/test";
import { drop, editor, replaceText, store, test, verdict } from "./helpers";
import { logOf, SUM, SUM_FIXED } from "./samples";

test("tabs share a draft, and discarding it can be undone", async ({ page, context, request }) => {
  const path = await store(request, { text: `${SUM}// Two tabs.\n` });
  const other = await context.newPage();
  for (const tab of [page, other]) await tab.goto(path);
  await expect(editor(other)).toContainText("Two tabs.");
  await replaceText(page, SUM_FIXED);
  await expect(editor(other)).toContainText("TOTAL 42");
  await expect(page.getByText("leave out your unsaved edits")).toBeVisible();
  await page.getByRole("button", { name: "Discard" }).click();
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(editor(page)).toContainText("TOTAL 42");
});

test("an edit keeps a file's line ends, and no new file hides the test", async ({
  page,
  request,
}) => {
  await page.goto(`${await store(request, { name: "m.c", text: SUM.replaceAll("\n", "\r\n") })}/`);
  await page.getByRole("button", { name: "Add file" }).click();
  await page.getByLabel("File name").fill("./m.c");
  await page.getByRole("button", { name: "Create" }).click();
  await expect(page.getByRole("button", { name: "Save and run" })).toBeDisabled();
  await replaceText(page, SUM_FIXED);
  await page.getByRole("button", { name: "Save and run" }).click();
  await expect(verdict(page)).toHaveText(/^passes on/);
  const id = new URL(page.url()).pathname.slice(3);
  const saved = await request.get(`/api/v1/bundles/${id}/file?path=m.c`);
  expect(await saved.text()).toBe(SUM_FIXED.replaceAll("\n", "\r\n"));
});

test("a log's list outlives a reload, and takes pasted text by its keys", async ({ page }) => {
  await drop(page, { "mail.txt": logOf("Clang", "Misc/sum.c", SUM, 3) });
  await expect(page.getByRole("button", { name: "Paste it" })).toBeVisible();
  await page.reload();
  await page.getByRole("button", { name: "Paste it" }).click();
  await page.getByLabel("Text of").fill(SUM);
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("link", { name: "Open Misc/sum.c" })).toBeVisible();
});

test("a chosen input goes where the test looks for it", async ({ page }) => {
  await drop(page, { "t.test": "RUN: grep here %S/Inputs/x.txt\n", "x.txt": "here\n" });
  await expect(verdict(page)).toHaveText(/^passes on/);
});

test("a test is not taken for its input of the same name", async ({ page }) => {
  const text = "// RUN: FileCheck %s < %S/Inputs/sum.c\n// CHECK: absent\n";
  const log = logOf(
    "Clang",
    "Misc/sum.c",
    text.replace("%S", "/b/llvm-project/clang/test/Misc"),
    2,
  );
  await drop(page, { "mail.txt": log, "sum.c": text });
  await expect(page.getByText("The server lacks")).toContainText("Inputs/sum.c");
});

test("a run is followed across a restart of the server", async ({ page }) => {
  const serve = async (address: string) => {
    const flags = ["--database", `sqlite://${process.env.REPRO_HOME}/restart.db`, "--lease", "1"];
    const words = [
      "serve",
      "--listen",
      address,
      ...flags,
      ...(address.endsWith(":0") ? ["--no-worker"] : []),
    ];
    const server = spawn(process.env.REPRO_BINARY ?? "repro", words);
    const [line] = await once(server.stdout, "data");
    return { server, url: new URL(String(line).trim().split(" ").at(-1) ?? "") };
  };
  let { server, url } = await serve("127.0.0.1:0");
  try {
    const stored = await page.request.post(`${url}api/v1/bundles`, { data: { text: SUM } });
    await page.goto((await stored.json()).url);
    await expect(verdict(page)).toHaveText(/^Waiting for a worker/);
    server.kill("SIGKILL");
    await once(server, "exit");
    ({ server } = await serve(url.host));
    await expect(verdict(page)).toHaveText(/^fails on/);
  } finally {
    server.kill();
  }
});
