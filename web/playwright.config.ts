import { defineConfig } from "@playwright/test";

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
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] },
  },
});
