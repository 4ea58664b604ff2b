// The results that the tests open: `r000` to `r002` of `shop.c`, and changed copies of stored ones.

import { read, repository, sh, write } from "./harness.js";

const BUILD = "gcc -O2 -g shop.c -o shop";
export const HOSTILE_NAME = "=cmd|</script><img src=x onerror=alert>";
export const SELECTED = '.row[aria-selected="true"]';

sh(`$ADVISOR survey --interval 0.25 --build '${BUILD}' -- ./shop
    $ADVISOR suitability -- ./shop
    $ADVISOR dependencies --build '${BUILD}' -- ./shop small`);

/**
 * @param {string} options
 * @returns {any}
 */
export function json(options) {
  return JSON.parse(sh(`$ADVISOR report ${options} --format json`));
}

/**
 * @param {string} text
 * @returns {number}
 */
export function lineOf(text) {
  return (
    1 +
    read("shop.c")
      .split("\n")
      .findIndex((line) => line.includes(text))
  );
}

/**
 * Stores a survey whose tree has the root `main` and `count` other functions, eight to a caller.
 * @param {string} name
 * @param {number} count
 * @param {(index: number) => string} [nameOf]
 */
export function storeWideSurvey(name, count, nameOf = (index) => `f${index}`) {
  const stored = JSON.parse(read(".advisor/r000-survey/result.json"));
  const survey = stored.record.findings.survey;
  const main = survey.scopes.find((/** @type {any} */ scope) => scope.function === "main");
  const indices = Array.from({ length: count + 1 }, (_, index) => index);
  survey.scopes = indices.map((index) => ({
    ...main,
    function: index ? nameOf(index) : HOSTILE_NAME,
  }));
  survey.frames = indices.map((scope) => {
    return { parent: scope ? (scope - 1) >> 3 : null, scope, line: main.line, inlined: false };
  });
  survey.tallies = indices.map((frame) => ({
    thread: 0,
    frame,
    cost: { samples: 1, cpu_s: 0.001 },
  }));
  write(`${name}/result.json`, JSON.stringify(stored));
}

export const STORED = `${repository}/tests/product/stored`;

/**
 * Stores a copy of a result, with changed findings.
 * @param {string} from
 * @param {string} name
 * @param {(findings: any) => void} change
 */
export function storeChanged(from, name, change) {
  const stored = JSON.parse(read(`${from}/result.json`));
  change(Object.values(stored.record.findings)[0]);
  write(`${name}/result.json`, JSON.stringify(stored));
}

storeWideSurvey(
  "templates",
  5000,
  (index) => `solver::Grid<std::vector<double>, 3>::relax_${index}(int)`,
);
storeChanged(".advisor/r002-dependencies", "sites", (found) => {
  found.sites = Array.from({ length: 36 }, (_, index) => ({
    ...found.sites[index < 24 ? 0 : index < 32 ? 1 : 2],
    name: `site_${index}`,
  }));
});
