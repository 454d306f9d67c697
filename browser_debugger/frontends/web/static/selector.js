// Finds and highlights elements in a dump, through its shadow roots and frames.

const MAX_HIGHLIGHTS = 500;
const LOOK = {
  outline: "3px solid #e5397f",
  outlineOffset: "1px",
  boxShadow: "inset 0 0 0 100vmax #e5397f2b",
};
let highlights = [];

function* roots(root) {
  yield root;
  for (const element of root.querySelectorAll("*")) {
    const inner = element.shadowRoot ?? (element.localName === "iframe" && element.contentDocument);
    if (inner) yield* roots(inner);
  }
}

function byXPath(root, path) {
  if (root.nodeType !== Node.DOCUMENT_NODE) return [];
  const found = root.evaluate(path, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  const nodes = Array.from({ length: found.snapshotLength }, (_, i) => found.snapshotItem(i));
  return nodes.map((node) => node.ownerElement ?? (node.animate ? node : node.parentElement));
}

/** The smallest elements that hold the text, in any letter case. */
function byText(root, text) {
  const plain = (value) => value.replace(/\s+/g, " ").toLowerCase();
  const wanted = plain(text.replace(/^(["'])(.*)\1$/, "$2"));
  const holds = (element) => plain(element.textContent).includes(wanted);
  const all = [...root.querySelectorAll(":not(html, head, head *, style)")];
  return all.filter((element) => holds(element) && ![...element.children].some(holds));
}

function find(root, query) {
  if (query.startsWith("text=")) return byText(root, query.slice(5));
  if (/^(xpath=|\(*\/)/.test(query)) return byXPath(root, query.replace(/^xpath=/, ""));
  return [...root.querySelectorAll(query.replace(/^css=/, ""))];
}

/** Returns the number of matches. Throws if the selector is not valid. */
export function highlight(document, query) {
  for (const old of highlights.splice(0)) old.cancel();
  if (!query) return 0;
  const matches = [...roots(document)].flatMap((root) => find(root, query)).filter(Boolean);
  // An animation leaves the markup alone, so it cannot change what the next selector matches.
  highlights = matches
    .slice(0, MAX_HIGHLIGHTS)
    .map((element) => element.animate([LOOK, LOOK], { fill: "forwards" }));
  matches[0]?.scrollIntoView({ block: "nearest", container: "nearest" });
  return matches.length;
}

export function selectorFor(element) {
  if (element.id) return `#${CSS.escape(element.id)}`;
  const parent = element.parentElement;
  const alike = [...(parent?.children ?? [])].filter((e) => e.localName === element.localName);
  const nth = alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : "";
  const own = CSS.escape(element.localName) + nth;
  return parent && element.localName !== "body" ? `${selectorFor(parent)} > ${own}` : own;
}
