import { defineConfig } from "@playwright/test";

const chromium = {
  permissions: ["clipboard-read", "clipboard-write"],
  launchOptions: { executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] },
};
// A stock Firefox, which Playwright drives by WebDriver BiDi.
const firefox = {
  browserName: "firefox" as const,
  channel: "moz-firefox",
  launchOptions: { executablePath: process.env.FIREFOX },
};

// `scripts/test-page` starts the servers and sets the environment.
export default defineConfig({
  testDir: "tests",
  testMatch: process.env.BENCHMARK ? "benchmark.ts" : "*.spec.ts",
  globalSetup: "./tests/setup.ts",
  forbidOnly: true,
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    baseURL: process.env.OPEN_SERVER,
    actionTimeout: 30_000,
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    ...(process.env.FIREFOX ? firefox : chromium),
  },
});
