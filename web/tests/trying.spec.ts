import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { cell, copied, editor, paste, replaceText, store, test, verdict, view } from "./helpers";
import { SUM } from "./samples";

const running: ChildProcess[] = [];
test.afterEach(() => {
  for (const child of running.splice(0)) child.kill("SIGKILL");
});

/** Starts `repro`, and gives the last word of its first line, which for a server is its address. */
async function start(...words: string[]): Promise<string> {
  const child = spawn(process.env.REPRO_BINARY ?? "repro", words);
  running.push(child);
  return (
    String((await once(child.stdout, "data"))[0])
      .trim()
      .split(" ")
      .at(-1) ?? ""
  );
}

test("source is tried with a command as it is typed, and stored only on request", async ({
  page,
}) => {
  const stored: string[] = [];
  page.on("request", (it) => it.url().includes("/bundles") && stored.push(it.url()));
  await paste(page, "int answer(void) { return 41; }\n");
  const after = page.getByRole("region", { name: "After" });
  await expect(after).toContainText("$41");
  await replaceText(page, "int answer(void) { return 42; }\n");
  await expect(after).toContainText("$42");
  await page.getByLabel("Command", { exact: true }).fill("clang -S -emit-llvm");
  await page.reload();
  await expect(after).toContainText("ret i32 42");
  expect(stored).toEqual([]);
  await page.getByRole("button", { name: "Save as a link" }).click();
  await expect(verdict(page)).toHaveText(/^passes on/);
});

test("the name is asked for when the verdict depends on it", async ({ page }) => {
  await paste(page, "// RUN: %clang_cc1 -fsyntax-only %s\nvoid f(int &a);\n");
  await page.getByRole("button", { name: "test.cpp PASS" }).click();
  await expect(verdict(page)).toHaveText(/^passes on/);
});

test("links follow what FileCheck read", async ({ page, request }) => {
  const text = `; RUN: split-file %s %t && echo one > %t.1 && echo two > %t.2
; RUN: FileCheck %t/part < %t.1
;--- part
CHECK: two
`;
  await page.goto(await store(request, { text }));
  await page.getByRole("link", { name: "Input, line" }).click();
  await expect(page.locator(".row.target")).toContainText("one");
  await replaceText(page, `\n\n${text}`);
  await page.getByRole("button", { name: "Check, line 4" }).click();
  await expect.poll(() => page.evaluate(() => String(getSelection()))).toBe("CHECK: two");
});

test("a test is reduced, and repeats are a control", async ({ page, request }) => {
  const text = `// RUN: %clang_cc1 -fsyntax-only %s\nint bystander;\n#pragma clang __debug crash\n`;
  await page.goto(await store(request, { text }));
  await page.getByText("Choose toolchains").click();
  await page.getByLabel("Runs of each cell").fill("3");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByRole("table")).toContainText("3 FAIL");
  await view(page, "Reduce").click();
  await page.getByRole("button", { name: "Reduce" }).click();
  await page.getByRole("link", { name: "Open the reduced test" }).click();
  await expect(editor(page)).toContainText("__debug crash");
  await expect(editor(page)).not.toContainText("bystander");
});

test("Windows is a column, which says how to get its pack", async ({ page, request }) => {
  const path = await store(request, { text: SUM });
  await page.goto(path);
  await page.getByText("Choose toolchains").click();
  await page.getByLabel(/-windows$/).click();
  await expect(page.getByRole("table")).toContainText("imitated Windows");
  await cell(page, "-windows").click();
  await expect(page.getByRole("main")).toContainText("--host windows");

  const data = { bundle: path.slice(3), toolchains: "22", hosts: "linux,windows" };
  const { result } = await (await request.post("/api/v1/runs?wait=60", { data })).json();
  expect(result.verdict).toMatch(/^fails on .* cannot run on .*-windows$/);
});

test("a triage has a page and a comment", async ({ page }) => {
  const checkout = mkdtempSync(`${tmpdir()}/checkout-`);
  mkdirSync(`${checkout}/llvm/test`, { recursive: true });
  for (const command of ["true", "false"]) {
    writeFileSync(`${checkout}/llvm/test/a.ll`, `; RUN: ${command}\n`);
    const commit = "git -c user.name=t -c user.email=t@invalid commit -qm t";
    execFileSync("sh", ["-c", `git init -q && git add . && ${commit}`], { cwd: checkout });
  }
  await page.goto(await start("serve", "--listen", "127.0.0.1:0", "--source", checkout));
  await page.getByLabel("A test or a log").fill("FAIL: LLVM :: a.ll (1 of 1)\n");
  await page.keyboard.press("Control+Enter");
  const tools = process.env.RELEASES?.split(" ").at(-1) ?? "";
  await page.getByLabel("Commit before the change").fill("HEAD~1");
  await page.getByLabel("Commit of this log").fill("HEAD");
  for (const side of ["before", "after"]) await page.getByLabel(`Tools ${side}`).fill(tools);
  await page.getByRole("button", { name: "Find out" }).click();
  await expect(page.getByRole("region", { name: "Caused by the change" })).toContainText("a.ll");
  expect(await copied(page, "comment")).toContain("passes at the base");
});

test("a run outlives its server, behind a proxy and with a separate worker", async ({ page }) => {
  // `scripts/with-postgres` names a server, and without it the database is SQLite.
  const postgres = process.env.REPRO_TEST_POSTGRES;
  const folder = mkdtempSync(`${tmpdir()}/server-`);
  const database = postgres ? `${postgres}/postgres` : `sqlite://${folder}/db`;
  const storage = ["--database", database, "--blobs", folder];
  let upstream = "";
  const proxy = createServer((request, response) => {
    const headers = { ...request.headers, "x-forwarded-for": "192.0.2.1" };
    const onward = forward(upstream + request.url, { method: request.method, headers }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      reply.on("error", () => response.destroy()).pipe(response);
    });
    request.pipe(onward).on("error", () => response.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const flags = ["--public-url", address, "--behind-proxy", "--anonymous", "--no-worker"];
  const serve = async () => {
    upstream = await start("serve", "--listen", "127.0.0.1:0", ...flags, ...storage);
  };
  await serve();
  await page.goto(address);
  await page.getByLabel("A test or a log").fill(`${SUM}// ${folder}\n`);
  await page.keyboard.press("Control+Enter");
  await expect(verdict(page)).toHaveText("Waiting for a worker…");
  running.pop()?.kill("SIGKILL");
  await start("worker", "--timeout", "400", ...storage);
  await serve();
  await expect(verdict(page)).toHaveText(/^fails on/);
  expect(await copied(page, "command")).toContain(`repro run ${address}/b/`);
  proxy.close().closeAllConnections();
});
