// Reload, Back and links keep what the reader chose.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./harness.js";
import { SELECTED } from "./results.js";

test("each step comes back after Reload, Back, or from its link", async (t) => {
  const page = await open(t, "--all");
  const click = (/** @type {string} */ name) =>
    page.getByRole("button", { name, exact: true }).click();
  const look = async () => ({
    text: await page.locator("main").innerText(),
    chosen: await page
      .locator(`:is(${SELECTED}, .selected, [aria-pressed=true]):visible`)
      .allInnerTexts(),
  });
  const steps = [
    () => click("1 fixable"),
    () => click("r001-suitability"),
    () => page.getByRole("combobox", { name: "Threads" }).press("8"),
    () => page.getByRole("combobox", { name: "Runtime" }).press("t"),
    () => click("r000-survey"),
    () => page.locator(".rows .name", { hasText: "loop in price" }).click(),
    () => page.keyboard.press("Enter"),
    () => click("Loops"),
  ];
  const seen = [{ address: await page.evaluate(() => location.href), shown: await look() }];
  for (const step of steps) {
    await step();
    seen.push({ address: await page.evaluate(() => location.href), shown: await look() });
    assert.notDeepEqual(seen.at(-1)?.shown, seen.at(-2)?.shown, String(step));
  }
  await page.reload();
  for (const [index, { shown }] of [...seen].reverse().entries()) {
    if (index > 0) await page.goBack();
    assert.deepEqual(await look(), shown);
  }
  for (const { address, shown } of seen) {
    await page.goto("about:blank");
    await page.goto(address);
    assert.deepEqual(await look(), shown, address);
  }
});

test("a link to something that the page lacks opens it as usual", async (t) => {
  const page = await open(t, "r000");
  const usual = await page.locator(SELECTED).innerText();
  await page.goto(`${page.url()}#result=none&view=9&frame=-1&row=x&zoom=99999&toggled=7`);
  await page.reload();
  assert.equal(await page.locator(SELECTED).innerText(), usual);
});
