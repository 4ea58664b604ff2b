// Each way of taking a patch gives text that `git apply` takes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, read, sh, write } from "./harness.js";
import { STORED, storeChanged } from "./results.js";

const FILES = { "a.c": "int a;\n\n\tint b; /* <b> */\n\n", "dos.c": "int c;\r\n\r\n" };

test("a patch of several files is copied, downloaded or selected exactly", async (t) => {
  for (const [name, text] of Object.entries(FILES)) write(`tree/${name}`, text);
  const diff = sh(`cd tree; git init -q; git add .; sed -i '1i int added;' a.c dos.c
                   git diff --no-color --no-ext-diff; git checkout -q .`);
  storeChanged(`${STORED}/advise`, "patched", (found) => {
    found.patch.diff = diff;
  });
  const page = await open(t, "patched");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const takeClipboard = () =>
    page.evaluate(async () => {
      const text = await navigator.clipboard.readText();
      await navigator.clipboard.writeText("");
      return text;
    });

  await page.getByRole("button", { name: "Copy" }).first().press("Enter");
  await page.getByText("Copied").waitFor();
  assert.equal(await takeClipboard(), diff);

  const started = page.waitForEvent("download");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  const download = await started;
  assert.equal(download.suggestedFilename(), "advisor.patch");
  sh(`cd tree; git apply '${await download.path()}'`);
  for (const [name, text] of Object.entries(FILES)) {
    assert.equal(read(`tree/${name}`), `int added;\n${text}`);
  }

  const lines = page.locator(".diff").first().locator("span");
  await lines.first().click({ position: { x: 2, y: 8 } });
  await lines.last().click({ modifiers: ["Shift"] });
  await page.keyboard.press("Control+c");
  assert.equal(await takeClipboard(), diff);
});

test("advice with no patch offers none", async (t) => {
  storeChanged(`${STORED}/advise`, "unpatched", (found) => {
    found.patch = null;
  });
  const page = await open(t, "unpatched");
  assert.ok(await page.locator(".ranking").isVisible());
  assert.equal(await page.getByRole("button", { name: /Copy|Download/ }).count(), 0);
});
