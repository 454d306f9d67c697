/** The elements under `roots` that have one of these start tags, each [name, attributes]. */
function hostCandidates(startTags, ...roots) {
  const { getAttribute, getAttributeNames } = Element.prototype;
  const describe = (name, attributes) => JSON.stringify([name, attributes]);
  const wanted = new Set(startTags.map((tag) => describe(...tag)));
  const names = new Set(startTags.map(([name]) => name));
  const found = [];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot instanceof ShadowRoot) roots.push(element.shadowRoot);
      else if (names.has(element.localName)) {
        const pair = (name) => [name, getAttribute.call(element, name)];
        const attributes = getAttributeNames.call(element).map(pair);
        if (wanted.has(describe(element.localName, attributes))) found.push(element);
      }
    }
  }
  return found;
}
