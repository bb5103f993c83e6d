// Unpacks the data that payload.py defines, and defines the filters that a link can apply.

const data = JSON.parse(document.getElementById("data").textContent);
const text = (index) => data.texts[index];

const didNotPass = ({ status }) => status !== "pass" && status !== "skipped";

const outcomes = data.outcomes.map((packed) => {
  const [name, status, verdict, role, about, check, bucket] = packed.map(text);
  return { name, status, verdict, role, about, check, bucket };
});

const episodes = data.episodes.map((packed, index) => {
  const [id, group, task, status, source, stop, error, cause, flags] = packed.about.slice(0, 9).map(text);
  const [trial, score] = packed.about.slice(9);
  const episodeOutcomes = packed.outcomes.map((index) => outcomes[index]);
  return {
    index, id, group, task, status, source, stop, error, cause, trial, score, packed,
    flags: flags.split(" "),
    tags: packed.tags.map(text),
    outcomes: episodeOutcomes,
    notPassed: episodeOutcomes.filter(didNotPass),
    thresholds: (packed.thresholds ?? []).map(([status, rule, reason, losses]) => ({
      status: text(status), rule: text(rule), reason: text(reason), losses: losses.map(text),
    })),
    withdrawn: packed.withdrawn === undefined ? null : data.retractions[packed.withdrawn].map(text),
  };
});

const FLAGS = new Map([
  ["near_miss", "near misses"],
  ["below_threshold", "failed only by score"],
  ["hidden_only", "failed only a hidden check"],
  ["doubt", "in doubt"],
  ["died", "runs that died"],
  ["check_error", "a check in error"],
  ["unreadable", "unreadable rows"],
  ["zero_score", "zero scores"],
  ["step_cap", "step caps"],
  ["loop", "single-tool loops"],
  ["empty", "empty"],
  ["judged", "judged"],
  ["unjudged", "failed unjudged"],
  ["skipped", "with skipped checks"],
  ["split", "split votes"],
  ["has_hidden", "with a hidden check"],
  ["visible_pass", "passed the visible checks"],
  ["hidden_pass", "passed the hidden checks"],
]);

function passRates(group) {
  const counts = new Map();
  for (const episode of episodes) {
    if (episode.withdrawn || (group !== null && episode.group !== group)) continue;
    const [passed, total] = counts.get(episode.task) ?? [0, 0];
    counts.set(episode.task, [passed + (episode.status === "pass"), total + 1]);
  }
  return new Map([...counts].map(([task, [passed, total]]) => [task, passed / total]));
}

function headToHead(result, query) {
  const groups = [query.get("first"), query.get("second")];
  const [first, second] = groups.map(passRates);
  const wanted = { wins: 1, losses: -1, ties: 0 }[result];
  return ({ group, task }) => groups.includes(group) && Math.sign(first.get(task) - second.get(task)) === wanted;
}

function search(content) {
  const wanted = content.toLowerCase();
  const known = new Map();
  const contains = (index) => {
    if (!known.has(index)) known.set(index, text(index).toLowerCase().includes(wanted));
    return known.get(index);
  };
  return ({ packed }) =>
    packed.about.slice(0, 7).some(contains) ||
    (Array.isArray(packed.transcript) && packed.transcript.some((event) => event.slice(3).some(contains)));
}

// Each takes a filter's value and returns a predicate on episodes.
const FILTERS = new Map([
  ...["group", "task", "id", "cause"].map((key) => [key, (value) => (episode) => episode[key] === value]),
  ...["bucket", "check"].map((key) => [key, (value) => (episode) => episode.notPassed.some((o) => o[key] === value)]),
  ["status", (value) => (episode) => (value === "not_pass" ? episode.status !== "pass" : episode.status === value)],
  ["flag", (value) => (episode) => episode.flags.includes(value)],
  ["tag", (value) => (episode) => episode.tags.includes(value)],
  ["withdrawn", (value) => (e) => e.withdrawn && (value === "any" || String(e.packed.withdrawn) === value)],
  ["duel", headToHead],
  ["search", search],
  ["solved", (_, query) => {
    const rates = passRates(query.get("group"));
    return (episode) => rates.get(episode.task) === 0;
  }],
]);

function matching(query) {
  const tests = [...query].filter(([key]) => FILTERS.has(key)).map(([key, value]) => FILTERS.get(key)(value, query));
  return episodes.filter((episode) => tests.every((test) => test(episode)));
}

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
