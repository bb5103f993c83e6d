// Builds elements from text.

// Children that are strings become text nodes, so nothing from a transcript is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const badge = (status, content = status) => element("span", `badge ${status}`, content.replace("_", " "));
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const distinct = (values) => [...new Set(values)];

function button(content, action) {
  const node = element("button", "", content);
  node.addEventListener("click", action);
  return node;
}

function link(address, ...children) {
  const node = element("a", "", ...children);
  node.setAttribute("href", address);
  return node;
}

// A pattern for any of the phrases, whatever their case and spacing. Null if there are none.
function patternOf(phrases) {
  const sources = distinct(phrases)
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((phrase) => phrase.slice(0, 2000).replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+"));
  return sources.length ? new RegExp(sources.join("|"), "gi") : null;
}

// The content as nodes, with the hits of a search and the evidence marked. Either pattern may be null.
function marked(content, hits, evidence = null) {
  const [inHit, inEvidence] = [1, 2];
  const kinds = new Uint8Array(content.length);
  for (const [pattern, kind] of [[evidence, inEvidence], [hits, inHit]]) {
    for (const match of pattern ? content.matchAll(pattern) : []) kinds.fill(kind, match.index, match.index + match[0].length);
  }
  const nodes = document.createDocumentFragment();
  for (let start = 0, end = 1; start < content.length; end++) {
    if (kinds[end] === kinds[start]) continue;
    const part = content.slice(start, end);
    nodes.append(kinds[start] ? element("mark", kinds[start] === inHit ? "hit" : "", part) : part);
    start = end;
  }
  return nodes;
}
