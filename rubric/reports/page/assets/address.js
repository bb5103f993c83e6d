// The page's state, and its copy in the address: `#SECTION?FILTERS`, and the name of the open episode.
//
// `view` is the state. The address only mirrors it, because a sandboxed or `srcdoc` frame has none to write to.

const FIRST_SECTION = "findings";
// Each key of a link to an episode, and the episode's field that it holds.
const EPISODE_KEYS = new Map([["episode", "id"], ["model", "model"], ["trial", "trial"], ["hash", "hash"], ["origin", "origin"]]);
// Pages of earlier versions named an episode by its position, under this key.
const POSITION_KEY = "open";

let view = parseAddress(location.hash);
let goingBack = false;

// `filters` is a URLSearchParams. `name` is one too, and is empty unless an episode is open.
function parseAddress(address) {
  const [, section, query] = address.match(/^#?([^?]*)\??(.*)$/s);
  const entries = [...new URLSearchParams(query)];
  const isName = ([key]) => EPISODE_KEYS.has(key) || key === POSITION_KEY;
  return {
    section: section || FIRST_SECTION,
    filters: new URLSearchParams(entries.filter((entry) => !isName(entry))),
    name: new URLSearchParams(entries.filter(isName)),
  };
}

const queryOf = ({ filters, name }) => String(new URLSearchParams([...filters, ...name]));
const addressOf = (state) => `#${state.section}${queryOf(state) && "?"}${queryOf(state)}`;
const listView = (filters) => ({ section: "episodes", filters, name: new URLSearchParams() });

function episodeView(episode) {
  const entries = [...EPISODE_KEYS].map(([key, field]) => [key, String(episode[field])]);
  return { ...listView(view.filters), name: new URLSearchParams(entries.filter(([key, value]) => value || key !== "origin")) };
}

function changedView(changes) {
  const filters = new URLSearchParams(view.filters);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") filters.delete(key);
    else filters.set(key, value);
  }
  return listView(filters);
}

const episodesNamed = (name) =>
  name.has("episode") ? episodes.filter((e) => [...name].every(([key, value]) => String(e[EPISODE_KEYS.get(key)]) === value)) : [];

function writeHistory(method, state, address = addressOf(view)) {
  try {
    history[method](state, "", address);
  } catch {
    // Refused in a frame, and by a browser that finds the calls too frequent.
  }
}

// Moves to `next` as a step that Back undoes. `kind` names a step that later moves may revise.
function pushView(next, kind = "") {
  const previous = view;
  view = next;
  if (!goingBack && addressOf(next) !== addressOf(previous)) writeHistory("pushState", { from: queryOf(previous), kind });
}

// Revises the last step. One that ends where it began is undone, since Back would seem to do nothing there.
function replaceView(next) {
  view = next;
  if (goingBack) return;
  goingBack = history.state?.from === queryOf(next);
  if (goingBack) history.back();
  else writeHistory("replaceState", history.state ?? {});
}

// Whether the reader comes to this entry of the history for the first time, and not by Back or Forward.
function isFirstVisit() {
  if (history.state) return false;
  writeHistory("replaceState", {}, location.href);
  return true;
}

// Takes the view from an address that the browser changed.
function followAddress() {
  const [wanted, isOwn] = [view, goingBack];
  [view, goingBack] = [parseAddress(location.hash), false];
  // The reader may have moved on while the browser was going back.
  if (isOwn && queryOf(wanted) !== queryOf(view)) pushView(wanted);
}
