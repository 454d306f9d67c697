// Rebuilds a frame of a Playwright trace in a page that runs no script. Needs the sensor's parts.

const SPACES = { svg: "http://www.w3.org/2000/svg", math: "http://www.w3.org/1998/Math/MathML" };
const MARK = "__playwright_";

/** A recorded document as the rows that a snapshot comes in. */
function rowsOf(node, depth, rows) {
  if (node.nodeType === 3) rows.push([depth, node.data, rows.length]);
  if (node.nodeType !== 1) return rows;
  const attributes = Object.fromEntries([...node.attributes].map((a) => [a.name, a.value]));
  rows.push([depth, node.nodeName, attributes]);
  for (const child of node.childNodes) rowsOf(child, depth + 1, rows);
  return rows;
}

function create(tag, parent) {
  const inherited = parent?.localName === "foreignObject" ? null : parent?.namespaceURI;
  const space = SPACES[tag] ?? Object.values(SPACES).find((one) => one === inherited);
  try {
    return space ? document.createElementNS(space, tag) : document.createElement(tag);
  } catch {
    return document.createElement("span");
  }
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith(MARK) || /^(on|srcdoc$|srcset$|http-equiv$|autofocus$)/i.test(name))
      continue;
    try {
      element.setAttribute(name, value);
    } catch {
      // The parser takes names that this call does not.
    }
  }
}

/** What Playwright noted beside the attributes. It is applied once the element is in place. */
function restore(element, attributes, stage, frames) {
  const noted = (name) => attributes[`${MARK}${name}_`];
  if (noted("value") !== undefined && element.type !== "file") element.value = noted("value");
  if (noted("checked")) element.checked = noted("checked") === "true";
  if (noted("selected") === "true") element.selected = true;
  if (noted("target_") !== undefined) stage.targets.push([element, noted("target_")]);
  if (noted("scroll_top")) element.scrollTop = Number(noted("scroll_top"));
  if (noted("scroll_left")) element.scrollLeft = Number(noted("scroll_left"));
  if (noted("popover_open") && element.popover) element.showPopover();
  if (noted("dialog_open") === "modal" && element.showModal) {
    element.open = false;
    element.showModal();
  }
  if (element.localName === "img") stage.images.push([element, noted("current_src_")]);
  if (/^i?frame$/.test(element.localName)) {
    const frame = (attributes.src ?? "").replace("/snapshot/", "");
    stage.frames.push([element, frame]);
    if (frame in frames) element.setAttribute("src", frames[frame]);
  }
}

/** Snapshots leave scripts out, but rules look for some. These copies are of a type that is data. */
function addScripts(recorded, addresses) {
  const written = [...recorded.scripts].map((script) => [script.getAttribute("src"), script.text]);
  for (const [address, text] of [...written, ...addresses.map((one) => [one, ""])]) {
    const script = document.createElement("script");
    script.type = "text/plain";
    if (address) script.setAttribute("src", address);
    script.text = text;
    document.head?.append(script);
  }
}

/** Replace the document. Returns the addresses of its style sheets, for `dress`. */
function build({ rows, html, url, scripts }) {
  const stage = { links: [], images: [], frames: [], targets: [], noted: [], texts: [], roots: [] };
  globalThis.stage = stage;
  const recorded = new DOMParser().parseFromString(html, "text/html");
  const parents = [];
  let base = url;
  for (const [depth, name, detail] of rows ?? rowsOf(recorded.documentElement, 0, [])) {
    const parent = parents[depth - 1];
    parents[depth] = null;
    if (depth && !parent) continue;
    if (typeof detail === "number") {
      stage.texts.push([parent?.appendChild(new Text(name)), detail]);
    } else if (`${MARK}shadow_root_` in detail) {
      parents[depth] = parent.attachShadow({ mode: "open" });
      stage.roots.push(parents[depth]);
    } else if (`${MARK}style_sheet_` in detail) {
      parent.appendChild(document.createElement("style")).append(detail[`${MARK}style_sheet_`]);
    } else if (/^base$/i.test(name)) {
      base = URL.parse(detail.href ?? "", url)?.href ?? url;
    } else if (!/^(no)?script$/i.test(name)) {
      const element = create(name, parent);
      parents[depth] = element;
      setAttributes(element, detail);
      parent?.appendChild(element);
      stage.noted.push([element, detail]);
      const isSheet = /^link$/i.test(name) && /^stylesheet$/i.test(detail.rel?.trim());
      if (isSheet && !("disabled" in detail)) stage.links.push(element);
    }
  }
  document.documentElement.replaceWith(parents[0] ?? document.createElement("html"));
  const head = document.head ?? document.documentElement;
  head.prepend(Object.assign(document.createElement("base"), { href: base }));
  addScripts(recorded, scripts);
  return stage.links.map((link) => link.href);
}

function dress({ sheets, frames }) {
  const { stage } = globalThis;
  stage.links.forEach((link, index) => {
    const style = Object.assign(document.createElement("style"), { media: link.media });
    style.append(sheets[index]);
    link.replaceWith(style);
  });
  for (const [element, attributes] of stage.noted) restore(element, attributes, stage, frames);
  return stage.images.map(([image, current]) => current || image.src);
}

function showImages({ images }) {
  const { stage } = globalThis;
  stage.images.forEach(([image, current], index) => {
    if (!images[index]) return;
    image.dataset.dumpSrc = current || image.src;
    image.src = images[index];
  });
  // Each frame's place among its siblings, which is how the dump's serialiser names it.
  const windows = Array.from({ length: window.length }, (_, index) => window[index]);
  return stage.frames.map(([element, frame]) => [windows.indexOf(element.contentWindow), frame]);
}

/** A number for a field that is the same in each snapshot of its document. */
function numberField(field, counts) {
  const name = `${field.localName} ${field.name} ${field.id}`;
  counts.set(name, (counts.get(name) ?? 0) + 1);
  let hash = 0;
  for (const letter of `${name} ${counts.get(name)}`) hash = (hash * 31 + letter.charCodeAt(0)) | 0;
  ids.set(field, 2 ** 32 + hash);
}

function describeValue(field) {
  const boxes = field.localName === "input" && field.type !== "hidden" ? boxesOf(field) : null;
  const own = field.value ?? field.textContent;
  return {
    id: idOf(boxes?.[0] ?? field),
    value: boxes ? boxes.map((box) => box.value).join("") : own,
    secret: Boolean(boxes) || holdsSecret(field),
    hidden: field.type === "hidden",
    name: field.getAttribute("name") ?? "",
  };
}

function describeTarget(target, fields) {
  const clickable = "button,a,[type=submit],[type=button],[type=image],[role=button]";
  const control = target.closest(clickable);
  const field = [target.control, target].find((one) => fields.includes(one));
  const submits = /^(submit|image)$/.test(control?.type) && control.form;
  return {
    field: field ? describeValue(field).id : null,
    inert: !control && Boolean(target.closest("input,label,select,textarea")),
    firm: Boolean(submits && (control.form.noValidate || control.form.matches(":valid"))),
    link: /^(?!#|javascript:)./.test(control?.getAttribute("href") ?? ""),
    label: labelOf(control ?? target),
  };
}

/** The sensor's facts, the fields' values, and the element that `call` acted on. */
function examine({ call, passwords }) {
  const { stage } = globalThis;
  for (const [node, identity] of stage.texts) if (node) ids.set(node, identity);
  const editable = "input,textarea,[contenteditable]";
  const fields = [document, ...stage.roots].flatMap((root) => [...root.querySelectorAll(editable)]);
  const counts = new Map();
  for (const field of fields) {
    numberField(field, counts);
    if (passwords.includes(idOf(field))) oncePassword.add(field);
  }
  const facts = snapshot(true, [], true);
  const [target] = stage.targets.find(([, mark]) => mark === "" || mark === call) ?? [];
  const typed = fields.filter((field) => !/^(checkbox|radio|submit|button)$/.test(field.type));
  return {
    facts,
    values: typed.map(describeValue),
    target: target ? describeTarget(target, fields) : null,
  };
}

const settled = new WeakSet();

function rebuild(step, given) {
  const result = { build, dress, showImages, examine }[step](JSON.parse(given));
  return JSON.stringify(result, (_, value) => value?.toWellFormed?.() ?? value);
}
