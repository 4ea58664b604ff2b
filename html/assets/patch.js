// Hands a patch over exactly as it is stored, for `git apply`.

import { find } from "./dom.js";

/** @param {HTMLElement} box */
export function offerPatch(box) {
  /** @type {string} */
  const text = JSON.parse(box.dataset.json ?? "");
  const listing = find(box, "pre", HTMLElement);
  const status = find(box, "output", HTMLElement);

  find(box, ".copy", HTMLElement).addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(listing);
      status.textContent = "The browser refused. The patch is selected: press Ctrl+C or ⌘C.";
    }
  });

  const link = document.createElement("a");
  link.download = box.dataset.name ?? "";
  find(box, ".download", HTMLElement).addEventListener("click", () => {
    link.href ||= URL.createObjectURL(new Blob([text], { type: "text/x-diff" }));
    link.click();
  });

  // A copy by hand would lose the last line end, and any carriage returns.
  document.addEventListener("copy", (event) => {
    if (getSelection()?.toString().trim() !== listing.textContent?.trim()) return;
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  });
}
