// Runs Advisor in a scratch folder, and opens its pages in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "advisor-html-"));
cpSync(join(repository, "tests/product/fixtures"), folder, { recursive: true });

const env = {
  ...process.env,
  ADVISOR: process.env.ADVISOR ?? join(repository, "target/debug/advisor"),
  CPATH: join(repository, "annotate/include"),
  XDG_CACHE_HOME: join(folder, "cache"),
};

/**
 * Runs a script, in which `$ADVISOR` is the binary.
 * @param {string} script
 * @returns {string} What it printed.
 */
export function sh(script) {
  return execFileSync("sh", ["-ec", script], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
}

/**
 * @param {string} name
 * @returns {string}
 */
export function read(name) {
  return readFileSync(resolve(folder, name), "utf8");
}

/**
 * @param {string} name
 * @param {string} text
 */
export function write(name, text) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? sh("command -v chromium").trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Opens the page of `advisor report OPTIONS`. The test fails if it has an error or fetches anything.
 * @param {import("node:test").TestContext} test
 * @param {string} options
 * @returns {Promise<import("playwright-core").Page>}
 */
export async function open(test, options) {
  sh(`$ADVISOR report ${options} --format html -o page.html`);
  const address = pathToFileURL(join(folder, "page.html")).href;
  const page = await browser.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on(
    "request",
    (request) => request.url().split("#")[0] === address || faults.push(request.url()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}

/**
 * @param {import("playwright-core").Locator} locator
 * @returns {Promise<{x: number, y: number, width: number, height: number}>}
 */
export async function boxOf(locator) {
  const box = await locator.boundingBox();
  assert.ok(box, `${locator} is not shown`);
  return box;
}
