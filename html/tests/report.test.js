// The HTML report, as a reader uses it. Its figures are checked against the JSON report's.
// The files that it imports for their tests run in this process, to share one set of results.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, repository, sh } from "./harness.js";
import { HOSTILE_NAME, json, lineOf, SELECTED, storeWideSurvey } from "./results.js";
import "./address.js";
import "./narrow.js";
import "./patch.js";
import "./sites.js";
import "./waits.js";
import "./what-ifs.js";
import "./zoom.js";

test("a survey opens at its hot loop, with the JSON's figures and the source", async (t) => {
  const page = await open(t, "r000");
  const [outer] = json("r000").loops;
  const cells = await page.locator(`${SELECTED} > *`).allInnerTexts();
  assert.ok(Math.abs(Number.parseFloat(cells[0]) - outer.total_percent) < 0.06, cells[0]);
  assert.equal(cells[4], `shop.c:${outer.line}`);
  assert.equal(
    await page.locator(".frame.selected").innerText(),
    `loop in main at shop.c:${outer.line}`,
  );
  const call = await page.locator(".listing .row", { hasText: "= price(" }).innerText();
  assert.ok(Number.parseFloat(call) > 80, call);
});

test("the table fits the window, and no cell overlaps the next", async (t) => {
  const page = await open(t, "r000");
  const cells = await page.locator(`${SELECTED} > *`).all();
  let edge = 0;
  for (const cell of cells) {
    const box = await cell.boundingBox();
    assert.ok(box && box.x >= edge - 0.5, await cell.innerText());
    edge = box.x + box.width;
  }
  const grid = await page.locator(".grid").boundingBox();
  assert.ok(grid && grid.y + grid.height <= (page.viewportSize()?.height ?? 0));
});

test("the keyboard moves, folds, jumps, zooms and searches", async (t) => {
  const page = await open(t, "r000");
  const after = async (/** @type {string[]} */ ...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return page.locator(`${SELECTED} > :last-child`).innerText();
  };
  assert.equal(await after("h", "h"), `shop.c:${lineOf("/* hot */")}`);
  assert.match(await page.locator(".listing").innerText(), /value \* 0\.999/);
  assert.equal(await after("ArrowLeft"), `shop.c:${lineOf("double price(")}`);
  await after("ArrowLeft");
  assert.equal(await page.locator(".grid .row", { hasText: "loop in price" }).count(), 0);
  assert.equal(await after("ArrowRight", "ArrowDown"), `shop.c:${lineOf("/* hot */")}`);

  await after("Enter");
  assert.equal(
    await page.locator(".frame.selected").evaluate((frame) => frame.style.width),
    "100%",
  );
  await after("Home", "/");
  await page.keyboard.type("LOOP IN PRICE");
  assert.equal(await page.locator("output").innerText(), "1 found");
  assert.equal(await after("Enter"), `shop.c:${lineOf("/* hot */")}`);
});

test("a list sorts both ways", async (t) => {
  const page = await open(t, "r000");
  await page.getByRole("button", { name: "Loops" }).click();
  const places = () =>
    page.locator(".rows .row", { hasText: "shop.c" }).locator("> :last-child").allInnerTexts();
  await page.getByRole("button", { name: "Source" }).click();
  const rising = await places();
  assert.equal(rising[0], `shop.c:${lineOf("/* hot */")}`);
  await page.getByRole("button", { name: "Source" }).click();
  assert.deepEqual(await places(), rising.reverse());
});

test("of 50,000 nodes each can be reached, and few are in the DOM", async (t) => {
  storeWideSurvey("wide", 50_000);
  const page = await open(t, "wide");
  await page.getByRole("button", { name: "Unfold all" }).click();
  assert.equal(await page.locator(".grid").getAttribute("aria-rowcount"), "50003");
  await page.locator(".grid").press("End");
  assert.equal(await page.locator(SELECTED).getAttribute("aria-rowindex"), "50003");
  assert.ok((await page.locator("*").count()) < 5000);
  await page.getByRole("searchbox").fill("f49999");
  assert.equal(await page.locator("mark").innerText(), "f49999");
  assert.equal(await page.locator(".frame").nth(1).innerText(), HOSTILE_NAME);
});

test("each what-if shows what the model gives on the command line", async (t) => {
  const page = await open(t, "r001");
  /** @type {[string, string, string][]} */
  const changes = [
    ["Runtime", "OpenMP", ""],
    ["Runtime", "TBB", "--model tbb"],
    ["Tasks", "10× as many", "--scale-iterations 10"],
    ["Chunk", "16", "--chunk 16"],
    ["Overhead", "none", "--without overhead"],
  ];
  let options = "r001";
  for (const [title, label, option] of changes) {
    await page.getByRole("combobox", { name: title }).selectOption({ label });
    options += ` ${option}`;
    const site = json(options).sites.find((/** @type {any} */ site) => site.name === HOSTILE_NAME);
    const card = page.locator("article", { hasText: HOSTILE_NAME });
    const shown = await card.locator("td strong").allInnerTexts();
    assert.equal(shown.length, site.predictions.length);
    assert.equal(await card.locator(".series circle").count(), shown.length);
    for (const [index, text] of shown.entries()) {
      const error = Number.parseFloat(text) / site.predictions[index].program_speedup - 1;
      assert.ok(Math.abs(error) < 0.01, `${options}: ${text}`);
    }
  }
});

test("an arrow joins the two lines of a dependence", async (t) => {
  const page = await open(t, "r002");
  const card = page.locator(".site", { hasText: "cannot run in parallel" });
  const arrow = await card.locator(".arrow.up .head").first().boundingBox();
  const shaft = await card.locator(".arrow.up").first().boundingBox();
  const sink = await card.locator(".line", { hasText: "/* reads */" }).boundingBox();
  const source = await card.locator(".line", { hasText: "/* writes */" }).boundingBox();
  assert.ok(arrow && shaft && sink && source);
  const isIn = (/** @type {number} */ y, /** @type {typeof sink} */ row) =>
    y > row.y && y < row.y + row.height;
  assert.ok(isIn(arrow.y + arrow.height / 2, sink));
  assert.ok(isIn(shaft.y + shaft.height - 1, source));
});

test("advice ranks the loops, and shows the patch and each trace", async (t) => {
  const stored = `${repository}/tests/product/stored/advise`;
  const page = await open(t, `'${stored}'`);
  const { loops } = json(`'${stored}'`);
  const verdicts = await page.locator(".ranking td:nth-child(4)").allInnerTexts();
  assert.equal(verdicts.length, loops.length);
  assert.equal(verdicts[0], loops[0].verdict);
  const { diff } = JSON.parse(sh(`cat '${stored}/result.json'`)).record.findings.advise.patch;
  assert.equal(await page.locator(".diff").textContent(), diff);
  assert.match(await page.locator(".added").first().innerText(), /^\+.*#pragma omp parallel/);
  await page.getByText("The trace of").first().click();
  assert.ok(await page.locator("details .drawn").first().isVisible());
});

test("waits have a lane for each thread, filled as it ran", async (t) => {
  const stored = `'${repository}/tests/product/stored/waits'`;
  const page = await open(t, stored);
  const { threads, elapsed_s } = json(stored);
  const shares = await page.locator(".timeline svg:not(.overall) .running").evaluateAll((paths) =>
    paths.map((path) => {
      if (!(path instanceof SVGPathElement) || !path.ownerSVGElement) return Number.NaN;
      const { width, height } = path.ownerSVGElement.viewBox.baseVal;
      let filled = 0;
      for (let x = 0.5; x < width; x++) {
        for (let y = 0.5; y < height; y++) filled += Number(path.isPointInFill({ x, y }));
      }
      return filled / (width * height);
    }),
  );
  assert.equal(shares.length, threads.length);
  for (const [index, share] of shares.entries()) {
    assert.ok(Math.abs(share - threads[index].running_s / elapsed_s) < 0.03, `${index}: ${share}`);
  }
});

test("a project has a tab for each result, and the user's text stays text", async (t) => {
  sh("cp -r .advisor copy; mkdir copy/r009-survey; echo '{' > copy/r009-survey/result.json");
  const page = await open(t, "copy");
  const after = async (/** @type {string} */ name) => {
    await page.getByRole("button", { name }).click();
    return page.locator("main").innerText();
  };
  assert.match(await after("r009-survey"), /not shown.*damaged/s);
  assert.match(await after("r000-survey"), /loop in price/);
  assert.ok((await after("r001-suitability")).includes(HOSTILE_NAME));
  assert.ok((await after("r002-dependencies")).includes("</pre><b id=injected>"));
  assert.equal(await page.locator("img, #injected").count(), 0);
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await open(t, "r002");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.getByRole("button", { name: "Light or dark" }).click();
  assert.equal(await background(), light);
});
