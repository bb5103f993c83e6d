// The list of episodes and its controls.

const PAGE_SIZE = 25;
// To reach a row that is further down than this, the list starts over there. Thousands of rows are slow to lay out.
const MAX_ROWS_ADDED = 200;
const EXCERPT_MARGIN = 30;
const MAX_SUGGESTIONS = 10;
const STATUS_COUNTS = new Map([["pass", "passed"], ["fail", "failed"], ["error", "in error"], ["died", "died"], ["empty", "empty"]]);
const controls = [...byId("filters").children];
const listBody = byId("list").tBodies[0];
let listed = [];
let firstRow = 0;

const endRow = () => firstRow + listBody.rows.length;
const asOptions = (values) => distinct(values).map((value) => [value, value]);
const naturalSort = (values) => distinct(values).sort(new Intl.Collator("en", { numeric: true }).compare);
const number = (count) => count.toLocaleString("en");

function fillControls() {
  const notPassed = outcomes.filter(didNotPass);
  const choices = {
    group: [`any ${byId("list").tHead.rows[0].cells[2].textContent}`, [...shortNames]],
    task: ["any task", asOptions(naturalSort(episodes.map((e) => e.task)))],
    status: ["any status", [...asOptions([...STATUS_COUNTS.keys()]), ["not_pass", "not passed"]]],
    bucket: ["failed in any bucket", asOptions(naturalSort(notPassed.map((o) => o.bucket)))],
    check: ["failed any check", asOptions(naturalSort(notPassed.map((o) => o.check)))],
    flag: ["any kind", [...FLAGS].filter(([flag]) => episodes.some(hasKind(flag)))],
  };
  for (const [name, [placeholder, options]] of Object.entries(choices)) {
    const select = controls.find((control) => control.name === name);
    for (const [value, content] of [["", placeholder], ...options]) select.add(new Option(content, value));
  }
}

function problemOf(episode) {
  if (episode.withdrawn) return `withdrawn: ${episode.withdrawn[0]}`;
  if (episode.error) return episode.error;
  if (episode.status === "died") return "the run died";
  if (episode.status === "empty") return "no call, no reply and no effect";
  const counted = episode.outcomes.filter(({ role }) => role !== "diagnostic");
  const unmet = episode.thresholds.filter(({ status }) => status !== "pass").map(({ reason }) => reason);
  const failures = counted.filter(failed).map(({ name, verdict }) => (verdict.endsWith("charged") ? `penalty: ${name}` : name));
  const errors = counted.filter(({ status }) => status === "error").map(({ name }) => name);
  return [...unmet, ...failures, errors.length && `in error: ${errors.join(", ")}`].filter(Boolean).join("; ");
}

// The first hit outside the id, the group and the task, which have cells of their own.
function renderExcerpt(episode, hits) {
  const content = searchedTexts(episode).slice(3).map(text).find((each) => each.search(hits) >= 0);
  if (!content) return null;
  const start = Math.max(0, content.search(hits) - EXCERPT_MARGIN);
  const end = start + view.filters.get("search").length + 4 * EXCERPT_MARGIN;
  return element("div", "excerpt", start && "…", marked(content.slice(start, end), hits), end < content.length && "…");
}

function renderRow(episode) {
  const hits = searchPattern(view.filters);
  const opener = link(addressOf(episodeView(episode)), element(episode.withdrawn ? "del" : "span", "", marked(episode.id, hits)));
  // A search may match the part of a name that its short form leaves out.
  const name = hits && episode.group.search(hits) >= 0 ? episode.group : shortNames.get(episode.group);
  const group = Object.assign(element("td", "short", marked(name, hits)), { title: episode.group });
  const problem = Object.assign(element("div", "", problemOf(episode)), { title: problemOf(episode) });
  const row = element(
    "tr", episode.withdrawn ? "withdrawn" : "",
    element("td", "", badge(episode.status)),
    element("td", "short id", opener),
    group,
    element("td", "short task", marked(episode.task, hits)),
    element("td", "figure trial", String(episode.trial)),
    element("td", "figure score", episode.score.toFixed(2)),
    element("td", "wrong", problem, hits && renderExcerpt(episode, hits)),
  );
  row.addEventListener("click", (click) => click.target.closest("a") || opener.click());
  return row;
}

// Shows the listed episodes from `start` up to `end`, keeping the rows that are there if the start is the same.
function showRows(start, end) {
  if (start !== firstRow) listBody.replaceChildren();
  firstRow = start;
  for (const episode of listed.slice(start + listBody.rows.length, end)) listBody.append(renderRow(episode));
  byId("earlier").hidden = start === 0;
  byId("more").hidden = endRow() === listed.length;
}

// Brings an episode's row into view, or the list if it has none.
function revealRow(episode) {
  const index = listed.indexOf(episode);
  if (index < 0) return byId("episodes").scrollIntoView();
  const end = Math.ceil((index + 1) / PAGE_SIZE) * PAGE_SIZE;
  const isNear = index >= firstRow && index < endRow() + MAX_ROWS_ADDED;
  showRows(isNear ? firstRow : end - PAGE_SIZE, end);
  const row = listBody.rows[index - firstRow];
  const { top, bottom } = row.getBoundingClientRect();
  if (top < document.querySelector("nav").offsetHeight + byId("list").tHead.offsetHeight || bottom > innerHeight) {
    row.scrollIntoView({ block: "center" });
  }
  row.querySelector("a").focus({ preventScroll: true });
}

// The label of a filter that no control shows.
function describe(key, value) {
  if (controls.some((control) => control.name === key && control.value === value)) return null;
  if (key === "duel") return `${value === "undecided" ? "unknown results" : value} of ${view.filters.get("first")} against ${view.filters.get("second")}`;
  if (key === "solved") return "tasks with no pass";
  return { withdrawn: "withdrawn", tag: value, cause: value.replaceAll("_", " "), flag: FLAGS.get(value) }[key] ?? `${key} ${value}`;
}

function tally() {
  const counted = listed.filter((episode) => !episode.withdrawn);
  const parts = [...STATUS_COUNTS]
    .map(([status, label]) => [counted.filter((episode) => episode.status === status).length, label])
    .filter(([count, label]) => count || label === "passed")
    .map(([count, label]) => `${number(count)} ${label}`);
  const withdrawn = listed.length - counted.length;
  return [plural(counted.length, "episode"), ...parts].join(", ") + (withdrawn ? `; ${number(withdrawn)} withdrawn` : "");
}

// A chosen check lists its failures. These lead to the episodes in which it was in error, or which died or were empty.
function otherOutcomeLinks() {
  if (view.filters.has("flag") || !outcomeTest(view.filters)) return [];
  return [["check_error", "in error"], ["died", "that died"], ["empty", "empty"]].flatMap(([flag, label]) => {
    const other = changedView({ flag });
    const count = matching(other.filters).length;
    return count ? [link(addressOf(other), `see ${number(count)} ${label}`)] : [];
  });
}

function renderChips(change) {
  const active = [...view.filters].filter(([key]) => FILTERS.has(key));
  const chips = active
    .filter(([key, value]) => describe(key, value))
    .map(([key, value]) => button(`${describe(key, value)} ×`, () => change({ [key]: "" })));
  const cleared = Object.fromEntries([...view.filters.keys()].map((key) => [key, ""]));
  if (active.length) chips.push(button("Clear filters", () => change(cleared)));
  byId("chips").replaceChildren(...otherOutcomeLinks(), ...chips);
}

function renderUnsearched() {
  const searched = searchPattern(view.filters) ? matching(changedView({ search: "" }).filters) : [];
  const absent = searched.filter((episode) => !hasTranscript(episode));
  const reasons = distinct(absent.map(({ packed }) => (packed.transcript ? text(packed.transcript) : data.noRoom)));
  const cut = searched.filter((episode) => searchedTexts(episode).some((index) => text(index).length > data.maxTextLength));
  const sentences = [
    absent.length && `Not searched: ${number(absent.length)} of ${plural(searched.length, "transcript")}, which this report does not contain.`,
    reasons.length && `Reason: ${reasons.map((reason) => `“${reason}”`).join(" or ")}`,
    cut.length && `Very long texts in ${plural(cut.length, "episode")} were searched only as far as they are shown.`,
  ].filter(Boolean);
  byId("unsearched").textContent = sentences.join(" ");
  byId("unsearched").hidden = !sentences.length;
}

// `change` applies a change of filters.
function renderList(change) {
  listed = matching(view.filters);
  for (const control of controls) control.value = view.filters.get(control.name) ?? "";
  byId("count").textContent = tally();
  renderChips(change);
  renderUnsearched();
  listBody.replaceChildren();
  showRows(0, PAGE_SIZE);
}

function whyNotOpened(name, named, namesakes) {
  if (!name.has("episode")) return "This link contains a position instead of an episode's id, so the report cannot tell which episode it means.";
  const details = [name.get("model"), name.has("trial") && `trial ${name.get("trial")}`].filter(Boolean).join(", ");
  const title = `“${name.get("episode")}”${details && ` (${details})`}`;
  if (named.length) return `This link matches ${plural(named.length, "episode")} named ${title}:`;
  return `The linked episode, ${title}, is not in this report.${namesakes.length ? " These have the same id, but a different model, trial, task, transcript or source:" : ""}`;
}

// Says why the address opens no episode, if it names none or several.
function renderLinkNotice(named) {
  const notice = byId("link-notice");
  notice.hidden = !view.name.size || named.length === 1;
  if (notice.hidden) return;
  const namesakes = named.length ? named : episodes.filter(({ id }) => id === view.name.get("episode"));
  const items = namesakes
    .slice(0, MAX_SUGGESTIONS)
    .map((e) => element("li", "", link(addressOf(episodeView(e)), `${e.group} · task ${e.task} · trial ${e.trial} · ${e.source}`)));
  if (namesakes.length > items.length) {
    items.push(element("li", "", link(addressOf(listView(new URLSearchParams({ id: namesakes[0].id }))), `all ${number(namesakes.length)}`)));
  }
  notice.replaceChildren(whyNotOpened(view.name, named, namesakes), items.length ? element("ul", "", items) : "");
}
