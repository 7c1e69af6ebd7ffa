import { expect } from "@playwright/test";
import { drop, editor, needsReleases, paste, repro, store, test, verdict } from "./helpers";
import { CRASH, logOf, SUM } from "./samples";

test("a test and its inputs are dropped together", async ({ page }) => {
  await drop(page, {
    "total.h": "#define TOTAL 42\n",
    "data.bin": Buffer.from([0xff, 0, 0xfe]),
    "sum.c": `\ufeff${SUM.replace("#define TOTAL 41", '#include "total.h"').replaceAll("\n", "\r\n")}`,
  });
  await expect(verdict(page)).toHaveText(/^passes on/);
  await page.getByRole("link", { name: "data.bin" }).click();
  const address = await page.getByRole("link", { name: "Download this" }).getAttribute("href");
  expect([...(await (await page.request.get(address ?? "")).body())]).toEqual([0xff, 0, 0xfe]);
});

test("a test that is not UTF-8 keeps its bytes", async ({ page }) => {
  const bytes = Buffer.from(`${SUM}// caf\u00e9\n`, "latin1");
  await drop(page, { "latin.c": bytes });
  await expect(editor(page)).toContainText("caf\u00e9");
  const id = new URL(page.url()).pathname.slice("/b/".length);
  const stored = await page.request.get(`/api/v1/bundles/${id}/file?path=latin.c`);
  expect(await stored.body()).toEqual(bytes);
});

test("clang's crash reproducer is dropped as a pair", async ({ page }) => {
  needsReleases(22);
  const script = `# Crash reproducer for clang version 22.1.8
 "/usr/bin/clang-22" "-cc1" "-triple" "x86_64-unknown-linux-gnu" "-fsyntax-only" "-x" "c" "a-1f2e3d.c"
`;
  await drop(page, { "a-1f2e3d.c": CRASH, "a-1f2e3d.sh": script });
  await page.getByRole("link", { name: /^Open/ }).click();
  await expect(verdict(page)).toHaveText(/fails/);
});

test("a log dropped with its test needs nothing more", async ({ page }) => {
  await drop(page, { "mail.txt": logOf("Clang", "Misc/sum.c", SUM, 3), "sum.c": SUM });
  await page.getByRole("link", { name: "Open Misc/sum.c" }).click();
  await expect(page.getByRole("region", { name: "The bot saw" })).toContainText("as on the bot");
  await page.goBack();
  await expect(page.getByRole("heading", { name: "One failure in this log" })).toBeVisible();
});

test("what cannot be run says why, and is kept", async ({ page }) => {
  await paste(page, "It broke.");
  await expect(page.getByRole("alert")).toContainText("no RUN line and reports no failure");
  await page.reload();
  await expect(page.getByLabel("A test or a log")).toHaveValue("It broke.");

  await paste(page, SUM.replace(/^/gm, "> "));
  await expect(page.getByRole("alert")).toContainText("quoted as in a mail");

  await drop(page, { "picture.png": Buffer.from([0x89, 0x50, 0, 0]) });
  await expect(page.getByRole("alert")).toContainText("picture.png");

  await drop(page, { "cut.tar.zst": Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 1]) });
  await expect(page.getByRole("alert")).toContainText("cut off or damaged");

  expect((await page.goto("/b/0123"))?.status()).toBe(404);
  await expect(page.getByRole("alert")).toContainText("no such bundle");
});

test("a lost connection can be tried again", async ({ page, context }) => {
  await page.goto("/");
  await page.getByLabel("A test or a log").fill(SUM);
  await expect(page.getByRole("link", { name: "rocm-abi-6" })).toBeVisible();
  await context.setOffline(true);
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await context.setOffline(false);
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(verdict(page)).toHaveText(/^fails on/);
});

test("reading needs no token, and writing asks for one", async ({ page, request }) => {
  const path = await store(request, { text: `${SUM}// Shared.\n` });
  await request.post("/api/v1/runs?wait=100", { data: { bundle: path.slice(3) } });
  await page.goto(process.env.TOKEN_SERVER + path);
  await expect(verdict(page)).toHaveText(/^fails on/);
  await expect(editor(page)).toContainText("Shared.");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await page.getByRole("link", { name: "Input, line" }).click();
  await expect(page.locator(".row.target")).toContainText("int total = 41;");

  await page.getByRole("link", { name: "New" }).click();
  await page.getByLabel("A test or a log").fill(`${SUM}// Mine.\n`);
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("alert")).toContainText("needs a token");
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("did not accept");
  await page.getByLabel("Token").fill(repro("token", "create", "page").trim());
  await page.keyboard.press("Enter");
  await expect(verdict(page)).toHaveText(/^fails on/);
});
