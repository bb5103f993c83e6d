// Unpacks the data that payload.py defines.

const data = JSON.parse(byId("data").textContent);
const text = (index) => data.texts[index];
const shortNames = new Map(data.shortNames.map((names) => names.map(text)));

const didNotPass = ({ status }) => status !== "pass" && status !== "skipped";

const outcomes = data.outcomes.map((packed) => {
  const [name, status, verdict, role, about, check, bucket, flags] = packed.map(text);
  return { name, status, verdict, role, about, check, bucket, flags: flags.split(" ") };
});

const episodes = data.episodes.map((packed) => {
  const [id, group, task, status, source, stop, error, cause, flagText, model, hash, origin] = packed.about.slice(0, 12).map(text);
  const [trial, score] = packed.about.slice(12);
  const flags = flagText.split(" ");
  return {
    id, group, task, status, source, stop, error, cause, flags, model, hash, origin, trial, score, packed,
    tags: packed.tags.map(text),
    outcomes: packed.outcomes.map((index) => outcomes[index]),
    thresholds: (packed.thresholds ?? []).map(([status, rule, reason, losses]) => ({
      status: text(status), rule: text(rule), reason: text(reason), losses: losses.map(text),
    })),
    withdrawn: packed.withdrawn === undefined ? null : data.retractions[packed.withdrawn].map(text),
  };
});

const hasTranscript = ({ packed }) => Array.isArray(packed.transcript);
