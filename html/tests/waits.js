// Waits names the holder of a lock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./harness.js";
import { STORED, storeChanged } from "./results.js";

test("the answer says who held the lock, and what it did meanwhile", async (t) => {
  const plain = await open(t, `'${STORED}/waits'`);
  const held =
    /contend held it while others waited 302 ms. Meanwhile it ran lines 24 to 26 of shapes.c.$/;
  const answer = async (/** @type {typeof plain} */ page) =>
    (await page.locator(".answer").innerText()).replace(/\s+/g, " ").trim();
  assert.match(await answer(plain), held);

  storeChanged(`${STORED}/waits`, "sleepy", (found) => {
    const lock = found.objects.find((/** @type {any} */ it) => it.name === "left");
    const [call] = found.stacks[lock.waited_at[0].stack];
    // Only the first of these sleeps is under the lock.
    for (const [line, wait_s] of [
      [25, 0.1],
      [27, 0.2],
    ]) {
      const stack = found.stacks.push([{ ...call, line }]) - 1;
      found.objects.push({
        ...{ ...lock, name: `sleep at line ${line}`, kind: "sleep", wait_s, lost_core_s: 0 },
        ...{ waited_at: [{ stack, wait_s, waits: 1 }], released_at: [] },
      });
    }
  });
  assert.match(
    await answer(await open(t, "sleepy")),
    /Those lines waited 100 ms for sleep at line 25\.$/,
  );
});
