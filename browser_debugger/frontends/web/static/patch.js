// A unified diff, file by file, with line numbers.

import { h } from "./dom.js";

function file(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const start = lines.findIndex((line) => line.startsWith("@@"));
  const name = lines[0].match(/ "?b\/(.*?)"?$/)?.[1] ?? lines[0];
  const body = start < 0 ? lines.slice(1) : lines.slice(start);
  const tally = (sign) => body.filter((line) => line[0] === sign).length;
  let [before, after] = [0, 0];
  const row = (line) => {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    const kind = { "+": "added", "-": "removed", " ": "kept" }[line[0]] ?? "hunk";
    return h(
      `div.${kind}`,
      h("i", (kind === "removed" || kind === "kept") && before++),
      h("i", (kind === "added" || kind === "kept") && after++),
      h("span", line),
    );
  };
  const counts = [h("span.good", `+${tally("+")}`), h("span.bad", `−${tally("-")}`)];
  return h("details.patch", { open: true }, h("summary", h("b", name), counts), body.map(row));
}

export function patch(diff) {
  return String(diff ?? "")
    .split(/^(?=diff --git )/m)
    .filter((part) => part.trim())
    .map(file);
}
