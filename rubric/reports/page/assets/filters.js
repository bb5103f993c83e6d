// The filters that an address can apply to the episodes.

const FLAGS = new Map([
  ["failed", "failed"],
  ["near_miss", "near misses"],
  ["below_threshold", "failed only by score"],
  ["hidden_only", "failed only a hidden check"],
  ["doubt", "errors and runs that died"],
  ["died", "runs that died"],
  ["check_error", "a check could not be graded"],
  ["unreadable", "unreadable rows"],
  ["zero_score", "zero scores"],
  ["step_cap", "step caps"],
  ["loop", "single-tool loops"],
  ["empty", "empty"],
  ["judged", "judged"],
  ["judge_failed", "failed by the judge"],
  ["unjudged", "no text to judge"],
  ["skipped", "with skipped checks"],
  ["split", "split votes"],
  ["has_hidden", "with a hidden check"],
  ["visible_pass", "passed the visible checks"],
  ["hidden_pass", "passed the hidden checks"],
]);

const failed = ({ status }) => status === "fail";
const failedWith = (flag) => (outcome) => failed(outcome) && outcome.flags.includes(flag);

// The kinds that describe one check. With a check or a bucket chosen, they must apply to that same check.
const CHECK_KINDS = new Map([
  ["judge_failed", failedWith("judged")],
  ...["judged", "unjudged", "split"].map((flag) => [flag, ({ flags }) => flags.includes(flag)]),
  ...[["check_error", "error"], ["died", "died"], ["empty", "empty"], ["skipped", "skipped"]].map(([flag, status]) => [flag, (o) => o.status === status]),
]);

// A predicate for the outcomes that the check, the bucket and the kind select together. Null if they select none.
function outcomeTest(query) {
  const keys = ["check", "bucket"].filter((key) => query.has(key));
  const kind = CHECK_KINDS.get(query.get("flag"));
  if (!keys.length) return kind ?? null;
  const isFailure = ["judged", "split"].includes(query.get("flag")) || !kind ? failed : () => true;
  return (outcome) => keys.every((key) => outcome[key] === query.get(key)) && isFailure(outcome) && (!kind || kind(outcome));
}

function hasKind(flag) {
  const kind = CHECK_KINDS.get(flag);
  return (episode) => episode.flags.includes(flag) || Boolean(kind && episode.outcomes.some(kind));
}

// Results store a run that died and an empty episode as `fail`. They are listed under it only if the kind asks for them.
function hasStatus(value, query) {
  if (value === "not_pass") return ({ status }) => status !== "pass";
  const wanted = value === "fail" && ["died", "empty"].includes(query.get("flag")) ? query.get("flag") : value;
  return ({ status }) => status === wanted;
}

function hasOutcome(_, query) {
  const test = outcomeTest(query);
  return (episode) => episode.outcomes.some(test);
}

// Each task's lowest and highest pass rate, allowing for errors and runs that died.
function passRates(group) {
  const counts = new Map();
  for (const { withdrawn, group: own, task, status, flags } of episodes) {
    if (withdrawn || (group !== null && own !== group)) continue;
    const [passed, inDoubt, total] = counts.get(task) ?? [0, 0, 0];
    counts.set(task, [passed + (status === "pass"), inDoubt + flags.includes("doubt"), total + 1]);
  }
  return new Map([...counts].map(([task, [passed, inDoubt, total]]) => [task, [passed / total, (passed + inDoubt) / total]]));
}

function taskResult([low, high], [otherLow, otherHigh]) {
  if (low > otherHigh) return "wins";
  if (high < otherLow) return "losses";
  return low === high && otherLow === otherHigh ? "ties" : "undecided";
}

function headToHead(result, query) {
  const groups = [query.get("first"), query.get("second")];
  const [first, second] = groups.map(passRates);
  return ({ group, task }) =>
    groups.includes(group) && first.has(task) && second.has(task) && taskResult(first.get(task), second.get(task)) === result;
}

const searchPattern = (query) => patternOf([query.get("search")?.trim()]);

// The ids of an episode's searched texts: its id, group and task, the rest of its header, then its transcript.
function searchedTexts(episode) {
  const events = hasTranscript(episode) ? episode.packed.transcript : [];
  return [...episode.packed.about.slice(0, 7), ...events.flatMap((event) => event.slice(3))];
}

function search(_, query) {
  const pattern = searchPattern(query);
  if (!pattern) return () => true;
  const known = new Map();
  const contains = (index) => {
    if (!known.has(index)) known.set(index, text(index).search(pattern) >= 0);
    return known.get(index);
  };
  return (episode) => searchedTexts(episode).some(contains);
}

// Each takes a filter's value and returns a predicate on episodes.
const FILTERS = new Map([
  ...["group", "task", "id", "cause"].map((key) => [key, (value) => (episode) => episode[key] === value]),
  ...["bucket", "check"].map((key) => [key, hasOutcome]),
  ["status", hasStatus],
  ["flag", hasKind],
  ["tag", (value) => (episode) => episode.tags.includes(value)],
  ["withdrawn", (value) => (e) => e.withdrawn && (value === "any" || String(e.packed.withdrawn) === value)],
  ["duel", headToHead],
  ["search", search],
  ["solved", (_, query) => {
    const rates = passRates(query.get("group"));
    return (episode) => rates.get(episode.task)?.[1] === 0;
  }],
]);

function matching(query) {
  const tests = [...query].filter(([key]) => FILTERS.has(key)).map(([key, value]) => FILTERS.get(key)(value, query));
  return episodes.filter((episode) => tests.every((test) => test(episode)));
}
