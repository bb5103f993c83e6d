// Renders one episode: its checks beside its transcript.

const SPEAKERS = new Map([["system", "system"], ["user", "user"], ["replies", "agent"], ["calls", "call"]]);
const COLLAPSE_LENGTH = 300;

function unpackCheck(outcome, packed) {
  if (!packed) return { ...outcome, reason: "", steps: [], found: [], judgements: [], detailsOmitted: true };
  const [reason, at, expression, expected, closest, weight] = packed.slice(0, 6).map(text);
  const [steps, found, packedJudgements] = packed.slice(6);
  const judgements = packedJudgements.map(([criterion, overridden, votes, evidence]) => ({
    criterion: text(criterion),
    overridden,
    votes: votes.map((vote) => vote.map(text)),
    evidence: evidence.map((passage) => passage.map(text)),
  }));
  return { ...outcome, reason, at, expression, expected, closest, weight, steps, found: found.map(text), judgements };
}

function unpackEvent([stream, step, time, ...parts]) {
  const [name, body, result, state] = parts.map(text);
  return { speaker: SPEAKERS.get(text(stream)) ?? "effect", step, time, name, body, result, state };
}

const unescaped = (quoted) => quoted.replace(/\\[nrt]/g, " ").replace(/\\(["\\])/g, "$1");
const quotedStrings = (snippet) => [...snippet.matchAll(/"((?:[^"\\]|\\.)*)"(?!:)/g)].map((match) => unescaped(match[1]));
const cleanHighlights = (highlights) => highlights.map((highlight) => highlight.replace(/^…|…$/g, "").trim()).filter((highlight) => highlight.length > 1);

// The text to highlight in the transcript: the judge's quotes, or else the values that the check found or came closest to.
function highlightsOf(check) {
  const quotes = cleanHighlights(check.judgements.flatMap((judgement) => judgement.votes.map(([, , quote]) => quote)));
  if (quotes.length) return quotes;
  const [, field, value] = check.closest?.match(/^(\w+) = (.*?) at step /) ?? [];
  if (field) return cleanHighlights([`${field}: ${value}`, `"${field}": ${value}`, ...quotedStrings(value)]);
  return cleanHighlights([check.closest ?? "", ...check.found].flatMap((snippet) => (snippet.startsWith("{") ? [] : quotedStrings(snippet))));
}

function highlighted(content, highlights) {
  if (!highlights.length) return [content];
  const patterns = [...new Set(highlights)]
    .sort((a, b) => b.length - a.length)
    .map((highlight) => highlight.slice(0, 2000).replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+"));
  const parts = content.split(new RegExp(`(${patterns.join("|")})`, "i"));
  return parts.map((part, index) => (index % 2 ? element("mark", "", part) : part));
}

function isEvidence(event, check) {
  const passages = check.judgements.flatMap((judgement) => judgement.evidence.map(([content]) => content));
  if (event.step === null || (!check.steps.length && passages.length)) {
    const contains = (content) => event.body.toLowerCase().includes(content.toLowerCase());
    const values = check.found.map((found) => cleanHighlights(quotedStrings(found.replace(/"\w+":/g, ""))));
    return [...passages, ...highlightsOf(check)].some(contains) || values.some((all) => all.length && all.every(contains));
  }
  return check.steps.includes(event.step);
}

function block(className, content, highlights, collapsed) {
  if (!content) return null;
  const node = element("div", className, highlighted(content, highlights));
  if (!collapsed || node.querySelector("mark")) return node;
  const summary = element("summary", "", `${plural(content.length, "character")}: ${content.slice(0, 200)}`);
  return element("details", "", summary, node);
}

function renderEvent(event, check) {
  const evidence = Boolean(check) && isEvidence(event, check);
  const highlights = evidence ? highlightsOf(check) : [];
  const heading = element(
    "div", "speaker",
    element("span", "", event.speaker),
    event.name && element("code", "", event.name),
    event.state && element("span", "badge fail", event.state),
    evidence && element("span", "badge cited", "evidence"),
    event.time !== null && element("span", "clock", `${Math.round(event.time * 10) / 10} s`),
  );
  const structured = event.speaker === "call" || event.speaker === "effect";
  const body = block(structured ? "code" : "said", event.body, highlights, event.speaker === "system" && event.body.length > COLLAPSE_LENGTH);
  const result = block("code result", event.result, highlights, event.result.length > COLLAPSE_LENGTH);
  return element(
    "article", `event ${event.speaker}${evidence ? " evidence" : ""}`,
    element("span", "step", event.step === null ? "" : String(event.step)),
    element("div", "", heading, body, result),
  );
}

function renderTranscript(episode, check) {
  const pane = byId("transcript");
  const packed = episode.packed.transcript;
  if (!Array.isArray(packed)) {
    pane.replaceChildren(element("p", "absent", `No transcript. ${packed ? text(packed) : data.noRoom}`));
    return;
  }
  const events = packed.map((event) => renderEvent(unpackEvent(event), check));
  pane.replaceChildren(element("div", "", events.length ? events : element("p", "absent", "Nothing was said or done.")));
  const first = pane.querySelector(".evidence");
  pane.scrollTop = first ? first.offsetTop - 70 : 0;
}

function renderJudgement({ criterion, overridden, votes, evidence }) {
  const passages = evidence.map(([content, fields]) => element("div", "code", fields && element("i", "", `${fields}\n`), content));
  return element(
    "div", "judgement",
    element("p", "criterion", `“${criterion}”`),
    overridden ? element("p", "note", "A label gave this verdict, in place of the votes.") : null,
    votes.map(([verdict, reason, quote]) =>
      element("div", "vote", badge(verdict), element("div", "", withCode(reason), quote && element("blockquote", "", quote))),
    ),
    passages.length ? element("details", "", element("summary", "", "What the judge read"), passages) : null,
  );
}

const withCode = (content) => content.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));

function renderCheck(check) {
  const facts = [
    ["expected", check.expected],
    ["closest", check.closest],
    ["found", check.found.join("\n")],
    ["steps", check.steps.join(", ")],
  ].filter(([, value]) => value);
  return element(
    "details", "check",
    element(
      "summary", "",
      badge(check.status, check.verdict),
      element("span", "", element("b", "", check.name), element("small", "", [check.about, check.weight].filter(Boolean).join(" · "))),
    ),
    check.detailsOmitted && element("p", "note", data.noRoom),
    check.reason && !check.judgements.some(({ votes }) => votes.some(([, reason]) => reason === check.reason)) &&
      element("p", "reason", withCode(check.reason)),
    facts.length ? element("dl", "", facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])) : null,
    check.judgements.map(renderJudgement),
    (check.expression || check.at) && element("div", "code", check.at && element("i", "", `${check.at}\n`), check.expression),
  );
}

function renderThreshold({ status, rule, reason, losses }) {
  return element(
    "div", "threshold",
    element("p", "", badge(status), " ", element("code", "", rule), `: ${reason}`),
    losses.length ? element("ul", "", losses.map((loss) => element("li", "", `lost ${loss}`))) : null,
  );
}

function renderNotices(episode) {
  const [reason, replacement] = episode.withdrawn ?? [];
  return [
    reason && element("p", "notice", `Withdrawn: ${reason}`, replacement && element("br"), replacement && `Replaced by: ${replacement}`),
    episode.error && element("p", "notice", episode.error),
  ];
}

function renderFacts(episode) {
  const [meta, task] = (episode.packed.facts ?? []).map(text);
  return [["Task facts", task], ["Run settings", meta]]
    .filter(([, content]) => content)
    .map(([title, content]) => element("details", "facts", element("summary", "", title), element("div", "code", content)));
}

// The failed check that the filter names, then failed required checks, other failures, passes and skipped checks.
function sortPriority(check, query) {
  if (check.status === "skipped") return 4;
  if (check.status === "pass") return 3;
  if (check.check === query.get("check") || check.bucket === query.get("bucket")) return 0;
  return check.role === "required" ? 1 : 2;
}

function renderEpisode(episode, query) {
  const score = `score ${episode.flags.includes("skipped") ? "at least " : ""}${episode.score.toFixed(2)}`;
  const about = [episode.group, `task ${episode.task}`, `trial ${episode.trial}`, score, episode.stop, episode.source];
  byId("episode-title").replaceChildren(
    element("h2", "", badge(episode.status), element(episode.withdrawn ? "del" : "span", "", episode.id)),
    element("p", "note", about.filter(Boolean).join(" · ")),
  );
  const checks = episode.outcomes
    .map((outcome, index) => unpackCheck(outcome, episode.packed.checks?.[index]))
    .sort((a, b) => sortPriority(a, query) - sortPriority(b, query));
  const nodes = checks.map(renderCheck);
  const choose = (chosen) => {
    nodes.forEach((node, index) => {
      node.open = index === chosen;
    });
    renderTranscript(episode, checks[chosen]);
  };
  nodes.forEach((node, index) =>
    node.firstChild.addEventListener("click", (click) => {
      click.preventDefault();
      choose(node.open ? -1 : index);
    }),
  );
  byId("checks").replaceChildren(element("div", "", renderNotices(episode), episode.thresholds.map(renderThreshold), nodes, renderFacts(episode)));
  byId("checks").scrollTop = 0;
  choose(0);
}
