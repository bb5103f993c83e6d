// Renders one episode: its checks beside its transcript.

const SPEAKERS = new Map([["system", "system"], ["user", "user"], ["replies", "agent"], ["calls", "call"]]);
const COLLAPSE_LENGTH = 300;

function unpackCheck(outcome, packed) {
  if (!packed) return { ...outcome, reason: "", steps: [], found: [], judgements: [], detailsOmitted: true };
  const [reason, at, expression, expected, closest, weight] = packed.slice(0, 6).map(text);
  const [steps, found, packedJudgements] = packed.slice(6);
  const judgements = packedJudgements.map(([criterion, overridden, votes, evidence, context]) => ({
    criterion: text(criterion),
    overridden,
    votes: votes.map((vote) => vote.map(text)),
    evidence: evidence.map((passage) => passage.map(text)),
    context: context.map((passage) => passage.map(text)),
  }));
  return { ...outcome, reason, at, expression, expected, closest, weight, steps, found: found.map(text), judgements };
}

function unpackEvent([stream, step, time, ...parts]) {
  const [name, body, result, state] = parts.map(text);
  return { speaker: SPEAKERS.get(text(stream)) ?? "effect", step, time, name, body, result, state };
}

const unescaped = (quoted) => quoted.replace(/\\[nrt]/g, " ").replace(/\\(["\\])/g, "$1");
// The strings of a JSON snippet that are values, and not keys.
const quotedStrings = (snippet) => [...snippet.matchAll(/"((?:[^"\\]|\\.)*)"(:?)/g)].filter(([, , colon]) => !colon).map(([, content]) => unescaped(content));
const fieldHighlights = (field, value) => [`${field}: ${value}`, `"${field}": ${value}`, ...quotedStrings(value)];
const cleanHighlights = (highlights) => highlights.map((highlight) => highlight.replace(/^…|…$/g, "").trim()).filter((highlight) => highlight.length > 1);

// The text to highlight in the transcript: the judge's quotes, or else the values that the check found or came closest to.
function highlightsOf(check) {
  const quotes = cleanHighlights(check.judgements.flatMap((judgement) => judgement.votes.map(([, , quote]) => quote)));
  if (quotes.length) return quotes;
  // "only calls to …" and "only the effects …" list what there was instead, when nothing came close.
  if (check.closest?.startsWith("only ")) return [];
  const [, field, value] = check.closest?.match(/^\S*?(\w+) = (.*?) at step /) ?? [];
  if (field) return cleanHighlights(fieldHighlights(field, value));
  // A whole call, followed by the arguments in which it differs from the expected one.
  const [, differences] = check.closest?.match(/\) at step [\d.]+, where (.*)/) ?? [];
  if (differences) {
    const wrong = [...differences.matchAll(/(\w*)` is ([^`]*?) and not /g)];
    return cleanHighlights(wrong.flatMap(([, key, found]) => fieldHighlights(key, found)));
  }
  return cleanHighlights([check.closest ?? "", ...check.found].flatMap((snippet) => (snippet.startsWith("{") ? [] : quotedStrings(snippet))));
}

function isEvidence(event, check) {
  const passages = check.judgements.flatMap((judgement) => judgement.evidence.map(([content]) => content));
  if (event.step === null || (!check.steps.length && passages.length)) {
    const contains = (content) => event.body.toLowerCase().includes(content.toLowerCase());
    const values = check.found.map((found) => cleanHighlights(quotedStrings(found)));
    return [...passages, ...highlightsOf(check)].some(contains) || values.some((all) => all.length && all.every(contains));
  }
  return check.steps.includes(event.step);
}

function block(className, content, hits, highlights, collapsed) {
  if (!content) return null;
  const node = element("div", className, marked(content, hits, highlights));
  if (!collapsed || node.querySelector("mark")) return node;
  const summary = element("summary", "", `${plural(content.length, "character")}: ${content.slice(0, 200)}`);
  return element("details", "", summary, node);
}

function renderEvent(event, check, hits) {
  const evidence = Boolean(check) && isEvidence(event, check);
  const highlights = evidence ? patternOf(highlightsOf(check)) : null;
  const heading = element(
    "div", "speaker",
    element("span", "", event.speaker),
    event.name && element("code", "", marked(event.name, hits)),
    event.state && element("span", "badge fail", marked(event.state, hits)),
    evidence && element("span", "badge cited", "evidence"),
    event.time !== null && element("span", "clock", `${Math.round(event.time * 10) / 10} s`),
  );
  const structured = event.speaker === "call" || event.speaker === "effect";
  const body = block(structured ? "code" : "said", event.body, hits, highlights, event.speaker === "system" && event.body.length > COLLAPSE_LENGTH);
  const result = block("code result", event.result, hits, highlights, event.result.length > COLLAPSE_LENGTH);
  return element(
    "article", `event ${event.speaker}${evidence ? " evidence" : ""}`,
    element("span", "step", event.step === null ? "" : String(event.step)),
    element("div", "", heading, body, result),
  );
}

// Scrolls to the first element that one of the `targets` selects, trying them in order.
function renderTranscript(episode, check, hits, targets) {
  const pane = byId("transcript");
  const packed = episode.packed.transcript;
  if (!hasTranscript(episode)) {
    pane.replaceChildren(element("p", "absent", `No transcript. ${packed ? text(packed) : data.noRoom}`));
    return;
  }
  const events = packed.map((event) => renderEvent(unpackEvent(event), check, hits));
  pane.replaceChildren(element("div", "", events.length ? events : element("p", "absent", "Nothing was said or done.")));
  const first = targets.map((target) => pane.querySelector(target)).find(Boolean);
  pane.scrollTop = first ? first.offsetTop - 70 : 0;
}

function renderPassages(className, title, passages) {
  const blocks = passages.map(([content, fields]) => element("div", "code", fields && element("i", "", `${fields}\n`), content));
  return blocks.length ? element("details", className, element("summary", "", title), blocks) : null;
}

function renderJudgement({ criterion, overridden, votes, evidence, context }) {
  return element(
    "div", "judgement",
    element("p", "criterion", `“${criterion}”`),
    overridden ? element("p", "note", "This verdict comes from a label, which overrides the judge's votes.") : null,
    votes.map(([verdict, reason, quote]) =>
      element("div", "vote", badge(verdict), element("div", "", withCode(reason), quote && element("blockquote", "", quote))),
    ),
    renderPassages("", "What the judge read", evidence),
    renderPassages("context", "Context that the judge saw but did not grade", context),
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

function renderNotices(episode, hits) {
  const [reason, replacement] = episode.withdrawn ?? [];
  return [
    reason && element("p", "notice", `Withdrawn: ${reason}`, replacement && element("br"), replacement && `Replaced by: ${replacement}`),
    episode.error && element("p", "notice", marked(episode.error, hits)),
  ];
}

function renderFacts(episode) {
  const [meta, task] = (episode.packed.facts ?? []).map(text);
  return [["Task facts", task], ["Run settings", meta]]
    .filter(([, content]) => content)
    .map(([title, content]) => element("details", "facts", element("summary", "", title), element("div", "code", content)));
}

// The checks that the filters select, then failed required checks, other failures, passes and skipped checks.
function sortPriority(check, isSelected) {
  if (isSelected?.(check)) return didNotPass(check) ? -1 : 0;
  if (check.status === "skipped") return 4;
  if (check.status === "pass") return 3;
  return check.role === "required" ? 1 : 2;
}

function renderEpisode(episode, filters) {
  const [hits, isSelected] = [searchPattern(filters), outcomeTest(filters)];
  const score = `score ${episode.flags.includes("skipped") ? "at least " : ""}${episode.score.toFixed(2)}`;
  const about = [episode.group, `task ${episode.task}`, `trial ${episode.trial}`, score, episode.stop, episode.source];
  byId("episode-title").replaceChildren(
    element("h2", "", badge(episode.status), element(episode.withdrawn ? "del" : "span", "", marked(episode.id, hits))),
    element("p", "note", marked(about.filter(Boolean).join(" · "), hits)),
  );
  const checks = episode.outcomes
    .map((outcome, index) => unpackCheck(outcome, episode.packed.checks?.[index]))
    .sort((a, b) => sortPriority(a, isSelected) - sortPriority(b, isSelected));
  const nodes = checks.map(renderCheck);
  const choose = (chosen, targets) => {
    nodes.forEach((node, index) => {
      node.open = index === chosen;
    });
    renderTranscript(episode, checks[chosen], hits, targets);
  };
  nodes.forEach((node, index) =>
    node.firstChild.addEventListener("click", (click) => {
      click.preventDefault();
      choose(node.open ? -1 : index, [".evidence"]);
    }),
  );
  byId("checks").replaceChildren(element("div", "", renderNotices(episode, hits), episode.thresholds.map(renderThreshold), nodes, renderFacts(episode)));
  byId("checks").scrollTop = 0;
  choose(0, [".hit", ".evidence"]);
}
