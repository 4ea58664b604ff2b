// The advice of Suitability follows the chosen threads and schedule.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, open } from "./harness.js";
import { HOSTILE_NAME, json } from "./results.js";

test("8 threads and one schedule are explained as on the command line", async (t) => {
  const page = await open(t, "r001");
  const card = page.locator("article", { hasText: HOSTILE_NAME });
  const control = (/** @type {string} */ name) => page.getByRole("combobox", { name });
  await control("Threads").press("2");
  const ringAtTwo = await boxOf(card.locator(".ring:visible"));
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Tab");
  await page.keyboard.press("g");
  const answer = await card.locator("h2:visible").innerText();
  assert.match(answer, /on 8 threads, with OpenMP's schedule\(guided\)/);
  const { sites } = json("r001 --threads 8 --schedule guided");
  const [{ program_speedup }] = sites.find(
    (/** @type {any} */ it) => it.name === HOSTILE_NAME,
  ).predictions;
  assert.ok(answer.includes(`${program_speedup.toFixed(2)}×`), answer);
  assert.match(await card.innerText(), /Lost from the ideal 8×/);
  assert.ok((await boxOf(card.locator(".ring:visible"))).x > ringAtTwo.x);

  await control("Runtime").press("t");
  assert.match(await card.locator("h2:visible").innerText(), /on 8 threads, with TBB/);
  assert.ok(await control("Schedule").isDisabled());
});

test("TBB is no slower with no overhead", async (t) => {
  const page = await open(t, "r001");
  const cells = page.locator("article", { hasText: HOSTILE_NAME }).locator("td strong");
  const speedups = async () => (await cells.allInnerTexts()).map(Number.parseFloat);
  await page.getByRole("combobox", { name: "Runtime" }).press("t");
  const counted = await speedups();
  await page.getByRole("combobox", { name: "Overhead" }).press("n");
  assert.match(await page.locator(".panel").innerText(), /no task overhead/);
  const waived = await speedups();
  assert.equal(waived.length, 6);
  assert.ok(
    waived.every((speedup, index) => speedup >= counted[index]),
    `${counted} to ${waived}`,
  );
});
