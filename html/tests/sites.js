// Dependencies with many sites.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./harness.js";

test("36 sites are counted, folded and filtered, with the worst first", async (t) => {
  const page = await open(t, "sites");
  const counts = await page.locator(".filter button").allInnerTexts();
  assert.deepEqual(counts, ["All 36", "4 serial", "8 fixable", "24 independent"]);
  const verdicts = page.locator(".site:visible .verdict");
  assert.deepEqual(
    [...new Set(await verdicts.allInnerTexts())],
    ["serial", "fixable", "independent"],
  );
  assert.ok((await page.evaluate(() => document.body.scrollHeight)) < 3000);
  const colours = await page
    .locator(".filter strong")
    .evaluateAll((names) => names.map((name) => getComputedStyle(name).color));
  assert.equal(new Set(colours).size, 3);

  await page.getByRole("button", { name: "8 fixable" }).click();
  assert.deepEqual(await verdicts.allInnerTexts(), Array(8).fill("fixable"));
  await page.getByRole("searchbox").click();
  await page.keyboard.type("SITE_25");
  assert.equal(await page.locator("output").innerText(), "1 of 36 shown");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const text = await page.locator(".site:visible").innerText();
  assert.match(text, /raw is read after write.*war is write after read.*waw is write after write/s);
});
