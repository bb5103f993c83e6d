// The list of episodes and the controls. All state is kept in the URL, so that links and Back work.

const PAGE_SIZE = 25;
const controls = [...byId("filters").children];
const dialog = byId("episode");
let query = new URLSearchParams();
let listed = [];
let renderedFilters = null;

const distinct = (values) => [...new Set(values)];
const asOptions = (values) => distinct(values).map((value) => [value, value]);
const naturalSort = (values) => distinct(values).sort(new Intl.Collator("en", { numeric: true }).compare);

function fillControls() {
  const notPassed = outcomes.filter(didNotPass);
  const flags = new Set(episodes.flatMap((episode) => episode.flags));
  const choices = {
    group: [`any ${byId("list").tHead.rows[0].cells[2].textContent}`, asOptions(episodes.map((e) => e.group))],
    task: ["any task", asOptions(naturalSort(episodes.map((e) => e.task)))],
    status: ["any status", [...asOptions(["pass", "fail", "error"]), ["not_pass", "not passed"]]],
    bucket: ["failed in any bucket", asOptions(naturalSort(notPassed.map((o) => o.bucket)))],
    check: ["failed any check", asOptions(naturalSort(notPassed.map((o) => o.check)))],
    flag: ["any kind", [...FLAGS].filter(([flag]) => flags.has(flag))],
  };
  for (const [name, [placeholder, options]] of Object.entries(choices)) {
    const select = controls.find((control) => control.name === name);
    for (const [value, content] of [["", placeholder], ...options]) select.add(new Option(content, value));
  }
}

function urlWith(changes) {
  const next = new URLSearchParams(query);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return `#episodes?${next}`;
}

function change(changes) {
  history.replaceState(null, "", urlWith(changes));
  renderFromUrl(false);
}

function renderRow(episode) {
  const link = element("a", "", episode.withdrawn ? element("del", "", episode.id) : episode.id);
  link.href = urlWith({ open: String(episode.index) });
  const counts = episode.notPassed.filter((outcome) => outcome.role !== "diagnostic").map((outcome) => outcome.name);
  const unmet = episode.thresholds.filter(({ status }) => status !== "pass").map(({ reason }) => reason);
  const problem = episode.withdrawn ? `withdrawn: ${episode.withdrawn[0]}` : episode.error || [...unmet, ...counts].join("; ");
  const row = element(
    "tr", episode.withdrawn ? "withdrawn" : "",
    element("td", "", badge(episode.status)),
    [link, episode.group, episode.task].map((child) => element("td", "short", child)),
    [String(episode.trial), episode.score.toFixed(2)].map((child) => element("td", "figure", child)),
    element("td", "wrong", problem),
  );
  row.addEventListener("click", (click) => click.target.closest("a") || link.click());
  return row;
}

function showMore() {
  const body = byId("list").tBodies[0];
  body.append(...listed.slice(body.rows.length, body.rows.length + PAGE_SIZE).map(renderRow));
  byId("more").hidden = body.rows.length === listed.length;
}

function describe(key, value) {
  if (key === "duel") return `${value} of ${query.get("first")} against ${query.get("second")}`;
  if (key === "solved") return "tasks with no pass";
  return { withdrawn: "withdrawn", tag: value, id: `id ${value}`, cause: value.replaceAll("_", " ") }[key];
}

function renderList() {
  listed = matching(query);
  const withdrawn = listed.filter((episode) => episode.withdrawn).length;
  const passed = listed.filter((episode) => !episode.withdrawn && episode.status === "pass").length;
  byId("count").textContent =
    `${plural(listed.length - withdrawn, "episode")}, ${passed.toLocaleString("en")} passed` +
    (withdrawn ? `; ${withdrawn.toLocaleString("en")} withdrawn` : "");
  const chips = [...query]
    .filter(([key, value]) => FILTERS.has(key) && describe(key, value))
    .map(([key, value]) => button(`${describe(key, value)} ×`, () => change({ [key]: "" })));
  if ([...query.keys()].some((key) => FILTERS.has(key))) {
    chips.push(button("Clear filters", () => change(Object.fromEntries([...query.keys()].map((key) => [key, ""])))));
  }
  byId("chips").replaceChildren(...chips);
  for (const control of controls) control.value = query.get(control.name) ?? "";
  byId("list").tBodies[0].replaceChildren();
  showMore();
}

function button(content, action) {
  const node = element("button", "", content);
  node.addEventListener("click", action);
  return node;
}

function adjacentEpisode(offset) {
  const index = listed.indexOf(episodes[query.get("open")]);
  return index < 0 ? undefined : listed[index + offset];
}

function step(offset) {
  const other = adjacentEpisode(offset);
  if (other) change({ open: String(other.index) });
}

function renderFromUrl(scroll) {
  const isList = location.hash.startsWith("#episodes?");
  if (isList) query = new URLSearchParams(location.hash.slice("#episodes?".length));
  else query.delete("open");
  const filters = urlWith({ open: "" });
  if (filters !== renderedFilters) renderList();
  renderedFilters = filters;
  const open = query.has("open") && episodes[Number(query.get("open"))];
  if (!open) {
    dialog.close();
    if (scroll && isList) byId("episodes").scrollIntoView();
    return;
  }
  if (!dialog.open) dialog.showModal();
  renderEpisode(open, query);
  byId("previous").disabled = !adjacentEpisode(-1);
  byId("next").disabled = !adjacentEpisode(1);
}

function setUpTable(table) {
  const [filter, more] = [table.querySelector("input"), table.querySelector(".more")];
  if (!filter) return;
  let expanded = false;
  const refresh = () => {
    const wanted = filter.value.toLowerCase();
    for (const row of table.querySelectorAll("tbody tr")) {
      const content = () => [...row.querySelectorAll(".label, .text")].map((cell) => cell.textContent).join(" ");
      row.hidden = wanted ? !content().toLowerCase().includes(wanted) : !expanded && row.classList.contains("beyond");
    }
    if (more) more.hidden = expanded || Boolean(wanted);
  };
  filter.addEventListener("input", refresh);
  more?.addEventListener("click", () => {
    expanded = true;
    refresh();
  });
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

fillControls();
for (const control of controls) control.addEventListener("input", () => change({ [control.name]: control.value }));
document.querySelectorAll(".table").forEach(setUpTable);
byId("theme").addEventListener("click", switchTheme);
byId("more").addEventListener("click", showMore);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("close").addEventListener("click", () => change({ open: "" }));
dialog.addEventListener("close", () => !dialog.open && query.has("open") && change({ open: "" }));
addEventListener("keydown", ({ key, altKey, metaKey }) => {
  if (dialog.open && !altKey && !metaKey && ["ArrowLeft", "ArrowRight"].includes(key)) step(key === "ArrowLeft" ? -1 : 1);
});
// A link to the current URL fires no hashchange event, but should still scroll to the list.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && renderFromUrl(true));
addEventListener("hashchange", () => renderFromUrl(!dialog.open));
renderFromUrl(true);
