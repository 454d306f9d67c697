// The page at the selected event: its screenshot or its dumped DOM.

import { filePath, get } from "./api.js";
import { $, debounced, empty, fill, h } from "./dom.js";
import { dumpAt, momentOf } from "./dumps.js";
import { count } from "./format.js";
import { highlight, selectorFor } from "./selector.js";
import { selectSeq } from "./session.js";
import { set, state, watch } from "./store.js";

const DEFAULT_VIEWPORT = [1280, 720];
let shown = null;
let facts = null;

const frame = () => $("dom").querySelector("iframe");

function fit() {
  const [width, height] = facts?.viewport ?? DEFAULT_VIEWPORT;
  const { clientWidth, clientHeight } = $("dom");
  const scale = Math.min(1, clientWidth / width, clientHeight / height);
  const style = { width: `${width}px`, height: `${height}px`, scale };
  if (frame()) Object.assign(frame().style, style);
}

function showMatches() {
  const [query, root] = [$("selector").value.trim(), frame()?.contentDocument];
  try {
    const matches = root ? highlight(root, query) : 0;
    fill($("matches"), root && query && count(matches, "match", "matches"));
  } catch {
    fill($("matches"), h("span.problem", "Not a valid selector"));
  }
}

function pick(click) {
  click.preventDefault();
  $("selector").value = selectorFor(click.composedPath()[0]);
  showMatches();
}

function showDom() {
  if (!shown || frame() || state.pageMode !== "dom") return;
  // Same origin lets this page read the dump. With no allow-scripts, the dump can do nothing.
  const dump = h("iframe", { title: "Dumped DOM", sandbox: "allow-same-origin" });
  dump.onload = () => {
    dump.contentDocument?.addEventListener("click", pick, true);
    showMatches();
  };
  dump.src = filePath(state.runId, shown, "dom.html");
  fill($("dom"), dump);
  fit();
}

async function load(dir) {
  [shown, facts] = [dir, null];
  for (const id of ["dom", "screenshot", "matches"]) fill($(id));
  if (!dir) return;
  const src = filePath(state.runId, dir, "screenshot.png");
  const image = h("img", { alt: "Screenshot of the page", src });
  image.onerror = () => image.replaceWith(empty("window", "This dump has no screenshot"));
  fill($("screenshot"), image);
  const loaded = await get(filePath(state.runId, dir, "state.json")).catch(() => null);
  if (shown !== dir) return;
  facts = loaded;
  fit();
  renderAddress();
}

function renderAddress() {
  const dump = dumpAt(state.selected);
  if (state.thawed) return fill($("address"), h("span.pill.good", "live"));
  const missing = Array.isArray(facts?.missing) ? facts.missing : [];
  fill(
    $("address"),
    dump && h("span.url", { title: facts?.title ?? "" }, String(facts?.url ?? "")),
    missing.length > 0 && h("span.pill.warn", { title: missing.join("\n") }, "partial"),
    dump && h("span.muted", `at event ${momentOf(dump)}`),
  );
}

function nothingSaved() {
  const [first] = state.dumps;
  if (!first) {
    const flag = h("code", "--snapshots action");
    return empty("window", "No page was saved", "Stops save one. For more, run with ", flag, ".");
  }
  const onclick = () => selectSeq(momentOf(first));
  const next = h("button.link", { onclick }, `Go to the first, at event ${momentOf(first)}`);
  return empty("window", "No page was saved this early", next);
}

function render() {
  const { thawed, pageMode, stop } = state;
  const dir = dumpAt(state.selected)?.data.dir ?? null;
  if (dir !== shown) load(dir);
  $("page").hidden = !state.run;
  $("page").classList.toggle("bare", !state.dumps.length && !stop?.browser);
  $("page").classList.toggle("thawed", thawed);
  for (const mode of ["screenshot", "dom"]) $(mode).hidden = thawed || !dir || pageMode !== mode;
  $("page-modes").hidden = $("selector-bar").hidden = thawed;
  $("selector").disabled = !dir;
  $("no-page").hidden = thawed || Boolean(dir);
  if (!dir) fill($("no-page"), nothingSaved());
  showDom();
  renderAddress();
}

export function startPage() {
  new ResizeObserver(fit).observe($("dom"));
  $("selector").oninput = debounced(() => {
    set({ pageMode: "dom" });
    showMatches();
  }, 100);
  watch(["runId"], () => {
    $("selector").value = "";
  });
  watch(["run", "selected", "dumps", "pageMode", "thawed", "stop"], render);
}
