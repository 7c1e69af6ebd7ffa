import { execFileSync } from "node:child_process";
import { type APIRequestContext, test as base, expect, type Page } from "@playwright/test";

/** Every test also fails on a script error, a breach of the policy or a request to another host. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    await page.exposeFunction("report", (fault: string) => faults.push(fault));
    await page.addInitScript(`addEventListener("securitypolicyviolation", (event) => {
      report(event.effectiveDirective);
    })`);
    page.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Skips the test, and says so, unless these releases are on offer. */
export function needsReleases(...majors: number[]) {
  const lacking = majors.filter((major) => !process.env.RELEASES?.includes(`llvm-${major}.`));
  const reason = `no pack of LLVM ${lacking.join(", ")} is on offer; set REPRO_MIRROR`;
  if (lacking.length > 0) console.log(`skipped "${test.info().title}": ${reason}`);
  test.skip(lacking.length > 0, reason);
}

export function repro(...words: string[]): string {
  return execFileSync(process.env.REPRO_BINARY ?? "repro", words, { encoding: "utf8" });
}

/** Stores a test, and gives the path of its page. */
export async function store(request: APIRequestContext, data: object): Promise<string> {
  const response = await request.post("/api/v1/bundles", { data });
  await expect(response).toBeOK();
  return `/b/${(await response.json()).id}`;
}

export async function paste(page: Page, text: string) {
  await page.goto("/");
  await page.getByLabel("A test or a log").fill(text);
  await page.keyboard.press("Control+Enter");
}

export async function drop(page: Page, files: Record<string, string | Buffer>) {
  await page.goto("/");
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const { name, bytes } of files) {
        transfer.items.add(new File([new Uint8Array(bytes)], name));
      }
      return transfer;
    },
    Object.entries(files).map(([name, content]) => ({ name, bytes: [...Buffer.from(content)] })),
  );
  await page.getByLabel("A test or a log").dispatchEvent("drop", { dataTransfer });
}

export const verdict = (page: Page) => page.getByRole("heading", { level: 1 });
export const editor = (page: Page) => page.getByRole("textbox", { name: /^Text of/ });
export const cell = (page: Page, label: string) =>
  page.getByRole("table").getByRole("link", { name: label });
export const view = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });

export async function replaceText(page: Page, text: string) {
  await editor(page).click();
  await page.keyboard.press("Control+A");
  await page.keyboard.insertText(text);
}

export async function copied(page: Page, what: string): Promise<string> {
  const button = page.locator("button", { hasText: `Copy ${what}` });
  await button.click();
  await expect(button).toContainText("Copied");
  return page.evaluate(() => navigator.clipboard.readText());
}
