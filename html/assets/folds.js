// Which of a result's folded parts the reader has opened or closed.

/** @import { Part } from "./address.js" */

/**
 * @param {Element} section
 * @returns {Part}
 */
export function folds(section) {
  const all = [...section.querySelectorAll("details")];
  const atFirst = all.map((fold) => fold.open);
  return {
    save: () => ({
      toggled: [...all.keys()].filter((index) => all[index].open !== atFirst[index]).join("."),
    }),
    restore(state) {
      const toggled = new Set(state.get("toggled")?.split("."));
      for (const [index, fold] of all.entries()) {
        fold.open = atFirst[index] !== toggled.has(String(index));
      }
    },
  };
}
