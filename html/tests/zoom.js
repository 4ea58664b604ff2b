// The tree, the flame graph and the source of a survey keep in step.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, open } from "./harness.js";
import { lineOf, SELECTED } from "./results.js";

test("a double click zooms, and the button or Esc in the search box zooms out", async (t) => {
  const page = await open(t, "templates");
  const sign = page.locator(".zoom span");
  const row = page.locator(".rows .name", { hasText: "relax_2(" });
  await row.dblclick();
  assert.match(await sign.innerText(), /^Zoomed to .*relax_2\(/);
  const frame = page.locator(".frame.selected");
  assert.equal(await frame.evaluate((it) => it.style.width), "100%");
  await page.getByRole("button", { name: "Zoom out" }).click();
  assert.equal(await sign.innerText(), "The whole run");

  await frame.dblclick();
  assert.match(await sign.innerText(), /^Zoomed/);
  await page.getByRole("searchbox").click();
  await page.keyboard.type("relax_77");
  await page.keyboard.press("Escape");
  assert.equal(await sign.innerText(), "The whole run");
  assert.equal(await page.getByRole("searchbox").inputValue(), "");
  assert.match(await page.locator(SELECTED).innerText(), /relax_2\(/);
});

test("the graph follows a selection outside the zoom, however small", async (t) => {
  const page = await open(t, "templates");
  await page.locator(".rows .name", { hasText: "relax_1(" }).dblclick();
  await page.keyboard.press("/");
  await page.keyboard.type("relax_3000(");
  await page.keyboard.press("Enter");
  assert.match(String(await page.locator(".frame.selected").getAttribute("title")), /relax_3000\(/);
  assert.ok((await boxOf(page.locator(".frame.selected"))).width >= 4);
});

test("the selection outlasts a change of view", async (t) => {
  const page = await open(t, "r000");
  await page.locator(".rows .name", { hasText: "loop in price" }).click();
  const place = `shop.c:${lineOf("/* hot */")}`;
  for (const name of ["Bottom-up", "Functions", "Modules", "Loops", "Top-down"]) {
    await page.getByRole("button", { name, exact: true }).click();
    const rows = await page.locator(`${SELECTED} > :last-child`).allInnerTexts();
    assert.deepEqual(rows, ["Functions", "Modules"].includes(name) ? [] : [place], name);
    assert.equal(await page.locator(".frame.selected").innerText(), `loop in price at ${place}`);
    assert.match(await page.locator(".inside").first().innerText(), /\/\* hot/);
  }
  await page.getByRole("button", { name: "Functions" }).click();
  await page.locator(".rows .name", { hasText: /^price/ }).dblclick();
  assert.match(await page.locator(".zoom span").innerText(), /^Zoomed to .*: price$/);
});

test("an inner loop keeps its indentation, and its hot line is whole", async (t) => {
  const page = await open(t, "r000");
  await page.locator(".rows .name", { hasText: "loop in main" }).nth(1).click();
  const line = (/** @type {string} */ hasText) =>
    page.locator(".listing code", { hasText }).first();
  let outer = -1;
  for (const text of ["for (int day", "for (int item", "= price("]) {
    const left = await line(text).evaluate((code) => {
      const range = new Range();
      range.selectNodeContents(code);
      return range.getBoundingClientRect().left;
    });
    assert.ok(left > outer + 10, text);
    outer = left;
  }
  assert.ok(await page.locator(".listing").evaluate((it) => it.scrollWidth <= it.clientWidth));
});
