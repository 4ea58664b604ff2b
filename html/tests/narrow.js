// The report in a narrow window.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, open } from "./harness.js";
import { SELECTED, STORED } from "./results.js";

const HEIGHT = 844;

for (const width of [390, 640, 900]) {
  test(`each report is readable at ${width} px`, async (t) => {
    const openNarrow = async (/** @type {string} */ result) => {
      const page = await open(t, result);
      await page.setViewportSize({ width, height: HEIGHT });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, result);
      return page;
    };
    for (const result of ["r000", "templates"]) {
      const page = await openNarrow(result);
      await page.keyboard.press("/");
      await page.keyboard.type(result === "r000" ? "loop in price" : "relax_3000(");
      await page.keyboard.press("Enter");
      const name = await boxOf(page.locator(`${SELECTED} mark`));
      const cell = await boxOf(page.locator(`${SELECTED} .name`));
      assert.ok(cell.x + cell.width - name.x > 180, result);
      const source = await boxOf(page.locator(".listing"));
      assert.ok(source.y + 100 < HEIGHT, result);
    }

    const sites = await openNarrow("sites");
    const labels = await sites.locator(".line em:visible").all();
    assert.ok(labels.length > 0);
    for (const label of labels) {
      const box = await boxOf(label);
      assert.ok(box.x + box.width <= width);
    }

    const waits = await openNarrow(`'${STORED}/waits'`);
    assert.ok((await boxOf(waits.locator(".timeline svg").last())).width > 0.8 * width);
    await openNarrow("r001");
    await openNarrow(`'${STORED}/advise'`);
  });
}
