import { expect, type Page } from "@playwright/test";
import { drop, editor, store, test, verdict, view } from "./helpers";
import { logOf } from "./samples";

const MARKUP = `"><img src=x onerror=alert(1)>`;
const TEXT = `// RUN: cat %S/*.h | FileCheck %s\n// CHECK: <script>alert(1)</script>\n`;

async function expectNoMarkup(page: Page) {
  await expect(page.locator("img[src=x], body script, body u")).toHaveCount(0);
}

test("HTML in a test, a file's name and output stays text", async ({ page, request }) => {
  const text = TEXT.replace("%s", "%S/*.c");
  const name = `${MARKUP}.c`;
  const response = await page.goto(
    await store(request, { name, text, files: { "<u>.h": `${MARKUP}\n` } }),
  );
  expect(response?.headers()["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
  expect(await response?.text()).not.toContain("<img");
  await expect(page.locator("meta[property='og:title']")).toHaveAttribute("content", /"><img/);
  await expect(page.getByRole("link", { name })).toBeVisible();
  await expect(editor(page)).toContainText("<script>alert(1)</script>");
  await expect(verdict(page)).not.toContainText("Running");
  await expectNoMarkup(page);

  await page.goto(await store(request, { text: TEXT, files: { "a.h": `${MARKUP}\n` } }));
  await expect(page.getByRole("region", { name: "stderr" })).toContainText(MARKUP);
  await page.getByRole("link", { name: "Input, line" }).click();
  await expect(page.locator(".row.target")).toContainText(MARKUP);
  await expectNoMarkup(page);
});

test("HTML in a diff stays text", async ({ page, request }) => {
  const text = `// RUN: echo '${MARKUP}' /opt/*\n`;
  await page.goto(`${await store(request, { text })}?rocm=5.7,6.2`);
  await view(page, "Diff").click();
  await page.getByLabel("Before").selectOption({ index: 0 });
  await expect(page.locator(".added").first()).toContainText(MARKUP);
  await expectNoMarkup(page);
});

test("HTML in a log stays text", async ({ page }) => {
  await drop(page, { "mail.txt": logOf("Clang", "<u>.c", TEXT, 2), "<u>.c": TEXT });
  await expect(page.getByText("Clang :: <u>.c")).toBeVisible();
  await expectNoMarkup(page);
  await page.getByRole("link", { name: /^Open/ }).click();
  await page.getByText("The bot's output").click();
  await expect(page.getByRole("region", { name: "The bot saw" })).toContainText("<script>alert(1)");
  await expectNoMarkup(page);
});
