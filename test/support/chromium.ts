import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeEach, onTestFinished } from "vitest";

const folders = process.env.PATH.split(delimiter).filter(Boolean);

const chromiumPath = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
  .flatMap((name) => folders.map((folder) => join(folder, name)))
  .find(existsSync);

const hasDriver = existsSync(new URL("../../node_modules/playwright-core", import.meta.url));

/** The reason to skip a test that needs a browser, if there is one. */
export const noChromium =
  (chromiumPath ? undefined : "Chromium is not on PATH") ??
  (hasDriver ? undefined : "playwright-core is not installed");

/** Skips the tests of this file or `describe`, with the reason, where there is no browser. */
export function needChromium() {
  beforeEach((context) => context.skip(Boolean(noChromium), noChromium));
}

/** Headless Chromium that can reach loopback and nothing else. Close it when done. */
export async function startChromium() {
  const { chromium } = await import("playwright-core");
  return chromium.launch({
    executablePath: chromiumPath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
  });
}

/**
 * A page that shares nothing with any other, and is closed when the test ends. `errors` collects
 * what its scripts throw. Give it a `browser` from `beforeAll`, or it starts one for this test.
 */
export async function openPage(browser?, contextOptions = {}) {
  const running = browser ?? (await startChromium());
  const page = await running.newPage(contextOptions);
  onTestFinished(() => (browser ? page : running).close());
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  return { page, errors };
}
