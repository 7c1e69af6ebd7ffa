import { expect, type Page } from "@playwright/test";
import axe from "axe-core";
import { drop, editor, store, test, verdict, view } from "./helpers";
import { logOf, SUM } from "./samples";

async function audit(page: Page) {
  await expect(page.locator(".spinner")).toHaveCount(0);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.flatMap(({ id, nodes }) => nodes.map((it) => `${id}: ${it.html}`))).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
}

for (const [colorScheme, width] of [
  ["light", 1440],
  ["dark", 1440],
  ["light", 390],
  ["dark", 390],
] as const) {
  test(`axe finds nothing serious: ${colorScheme}, ${width} pixels`, async ({ page }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await drop(page, { "mail.txt": logOf("Clang", "Misc/sum.c", SUM, 3) });
    await page.getByRole("button", { name: "Paste it" }).click();
    await audit(page);
    await editor(page).fill(SUM);
    await page.getByRole("button", { name: "Use this text" }).click();
    await page.getByRole("link", { name: /^Open/ }).click();
    await page.getByRole("link", { name: "Input, line" }).click();
    await audit(page);

    await page.goto("/try");
    await expect(page.getByRole("region", { name: "After" })).toContainText("average");
    await audit(page);

    await page.goto("/");
    await page.getByRole("link", { name: "rocm-abi-6" }).click();
    await page.getByText("Choose toolchains and ROCm layouts").click();
    await page.getByLabel("6.4").check();
    await expect(verdict(page)).toContainText("6.4");
    for (const [name, shown] of [
      ["Diff", ".removed"],
      ["Bisect", ".finding"],
      ["ROCm files", ".tree"],
    ] as const) {
      await view(page, name).click();
      await expect(page.locator(shown).first()).toBeVisible();
      await audit(page);
    }
  });
}

test("the keyboard reaches the views and leaves the editor", async ({ page, request }) => {
  await page.goto(await store(request, { text: SUM }));
  await view(page, "Output").focus();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page).toHaveURL(/view=bisect/);
  await editor(page).focus();
  await page.keyboard.press("Shift+Tab");
  await expect(page.getByRole("button", { name: "Add file" })).toBeFocused();
});

test("the chosen theme is remembered", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("button", { name: "Dark theme" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});
