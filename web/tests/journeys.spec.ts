import { type Browser, expect, type Page } from "@playwright/test";
import {
  cell,
  copied,
  drop,
  editor,
  needsReleases,
  paste,
  replaceText,
  store,
  test,
  verdict,
  view,
} from "./helpers";
import { ATTRIBUTES, ATTRIBUTES_FIXED, logOf } from "./samples";

const REGRESSION = /^passes on 19\S+, fails since 21\S+ at RUN line 1/;

test.beforeEach(() => needsReleases(19, 21, 22));

test("a pasted test", async ({ page, browser }) => {
  await paste(page, ATTRIBUTES);
  await investigate(page, browser);
});

test("a pasted log", async ({ page, browser }) => {
  await paste(page, logOf("LLVM", "Other/first.ll", ATTRIBUTES, 5));
  await expect(page.getByText("The server lacks")).toContainText("llvm/test/Other/first.ll");
  await page.getByRole("button", { name: "Paste it" }).click();
  await editor(page).fill(ATTRIBUTES);
  await page.getByRole("button", { name: "Use this text" }).click();
  await page.getByRole("link", { name: "Open Other/first.ll" }).click();

  await expect(verdict(page)).toHaveText(REGRESSION);
  const bot = page.getByRole("region", { name: "The bot saw" });
  await expect(bot.locator("strong")).toHaveText(/^reproduced on 21/);
  await cell(page, "19.").click();
  await expect(bot.locator("strong")).toHaveText(/^not reproduced on 19/);
  await page.goBack();
  await investigate(page, browser);
});

test("a dropped bundle", async ({ page, browser, request }) => {
  const path = await store(request, { name: "dropped.ll", text: ATTRIBUTES });
  const download = await request.get(`/api/v1/bundles/${path.slice(3)}/download`);
  await drop(page, { "bundle.tar.zst": await download.body() });
  await expect(page).toHaveURL(path);
  await investigate(page, browser);
});

/** From the verdict, through the diff and a bisection, to a fix and a reviewer's browser. */
async function investigate(page: Page, browser: Browser) {
  await expect(verdict(page)).toHaveText(REGRESSION);
  await expect(cell(page, "19.")).toContainText("PASS");
  await expect(cell(page, "22.")).toContainText("FAIL");
  await expect(cell(page, "21.")).toHaveAttribute("aria-current", "true");

  await view(page, "Diff").click();
  const changes = page.getByRole("region", { name: "Differences in opt | FileCheck" });
  await expect(changes.locator(".removed mark").first()).toContainText("nocapture");
  await expect(changes.locator(".added mark", { hasText: "captures" })).toBeVisible();
  const shared = await copied(page, "link");

  await view(page, "Bisect").click();
  await expect(page.locator(".probes .before")).toContainText(/19\..*PASS/);
  await expect(page.locator(".probes .after")).toContainText(/21\..*FAIL.*regression/);

  await replaceText(page, ATTRIBUTES_FIXED);
  await page.keyboard.press("Control+Enter");
  await expect(verdict(page)).toHaveText(/^passes on 19\S+, 21\S+ and 22/);
  expect(new URL(page.url()).pathname).not.toBe(new URL(shared).pathname);

  const reviewer = await (await browser.newContext()).newPage();
  await reviewer.goto(shared);
  await expect(verdict(reviewer)).toHaveText(REGRESSION);
  await expect(reviewer.locator(".added mark", { hasText: "captures" })).toBeVisible();
  await expect(editor(reviewer)).toContainText("ptr nocapture readonly");
  await reviewer.context().close();
}
