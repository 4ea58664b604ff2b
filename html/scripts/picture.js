// Draws the first screen of a report as a small SVG, for the manual:
//   node scripts/picture.js survey.html > ../docs/report.svg

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** Runs in the page. It copies backgrounds, bars, borders and text, and nothing else. */
function trace() {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", `0 0 ${innerWidth} ${innerHeight}`);
  svg.setAttribute("font-family", "system-ui, sans-serif");
  /** @type {(tag: string, attributes: Record<string, string | number>) => Element} */
  const draw = (tag, attributes) => {
    const shape = svg.appendChild(document.createElementNS(namespace, tag));
    for (const [name, value] of Object.entries(attributes)) {
      shape.setAttribute(name, String(typeof value === "number" ? Math.round(value) : value));
    }
    return shape;
  };
  /** @type {(box: DOMRect, owner: Element) => boolean} */
  const isInSight = ({ x, y, height }, owner) =>
    [y + 2, y + height - 2].every((at) => owner.contains(document.elementFromPoint(x + 3, at)));

  /** @param {Element} owner */
  const drawBox = (owner) => {
    const [box, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
    if (!isInSight(box, owner)) return;
    const { x, y, width, height } = box;
    const fill = style.backgroundColor === "rgba(0, 0, 0, 0)" ? "none" : style.backgroundColor;
    const stroke = style.borderRightWidth === "0px" ? "none" : style.borderRightColor;
    const rx = Number.parseFloat(style.borderRadius);
    if (fill !== "none" || stroke !== "none")
      draw("rect", { x, y, width, height, rx, fill, stroke });
    const share = Number.parseFloat(style.getPropertyValue("--share")) / 100;
    const heat = style.backgroundImage.match(/rgb\(.*?\)/)?.[0];
    if (heat && share > 0)
      draw("rect", { x, y: y + 3, width: width * share, height: 16, fill: heat });
  };

  /** @type {(node: Text, owner: Element) => void} */
  const drawText = (node, owner) => {
    /** The words of each line that the text is folded to. @type {Map<number, Range>} */
    const lines = new Map();
    for (const { index, 0: word } of node.data.matchAll(/\S+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const box = range.getBoundingClientRect();
      const end = document.elementFromPoint(box.right - 1, box.y + box.height / 2);
      if (!isInSight(box, owner) || !owner.contains(end)) continue;
      if (!lines.has(box.y)) lines.set(box.y, range);
      lines.get(box.y)?.setEnd(node, index + word.length);
    }
    const { color, fontSize, fontWeight, fontFamily } = getComputedStyle(owner);
    for (const line of lines.values()) {
      const { x, y, width, height } = line.getBoundingClientRect();
      draw("text", {
        ...{ x, y: y + 0.8 * height, textLength: width, lengthAdjust: "spacingAndGlyphs" },
        ...{ fill: color, "font-size": fontSize },
        ...(fontWeight === "400" ? {} : { "font-weight": fontWeight }),
        ...(fontFamily.includes("monospace") ? { "font-family": "monospace" } : {}),
      }).textContent = line.toString();
    }
  };

  draw("rect", { width: "100%", height: "100%", fill: "white" });
  for (const owner of document.body.querySelectorAll("*")) {
    drawBox(owner);
    for (const node of owner.childNodes) if (node instanceof Text) drawText(node, owner);
  }
  return new XMLSerializer().serializeToString(svg).replace(/<(rect|text)/g, "\n$&");
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
});
const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
await page.goto(pathToFileURL(process.argv[2]).href);
console.log(await page.evaluate(trace));
await browser.close();
