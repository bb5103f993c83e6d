// Renders the view, and turns what the reader does into changes of it.

const dialog = byId("episode");
const sectionLinks = [...document.querySelectorAll("nav a")];
let renderedFilters = null;
let openEpisode = null;
// The episode that was just closed, until the browser has gone back to the list.
let closedEpisode = null;

const sectionOf = (anchor) => parseAddress(anchor.getAttribute("href")).section;

// Returns the episode that this closed, if any.
function render() {
  if (String(view.filters) !== renderedFilters) {
    renderedFilters = String(view.filters);
    renderList(changeFilters);
    for (const anchor of sectionLinks) anchor.setAttribute("href", addressOf({ ...listView(view.filters), section: sectionOf(anchor) }));
  }
  const named = episodesNamed(view.name);
  renderLinkNotice(named);
  const previous = openEpisode;
  openEpisode = named.length === 1 ? named[0] : null;
  if (openEpisode) {
    if (!dialog.open) {
      dialog.showModal();
      byId("transcript").focus();
    }
    renderEpisode(openEpisode, view.filters);
    renderPosition();
  } else if (previous) {
    dialog.close();
  }
  return openEpisode ? null : previous;
}

function renderPosition() {
  const index = listed.indexOf(openEpisode);
  byId("position").textContent = index < 0 ? "not in the filtered list" : `${number(index + 1)} of ${number(listed.length)}`;
  byId("previous").disabled = !adjacentEpisode(-1);
  byId("next").disabled = !adjacentEpisode(1);
}

function adjacentEpisode(offset) {
  const index = listed.indexOf(openEpisode);
  return index < 0 ? undefined : listed[index + offset];
}

function step(offset) {
  const other = adjacentEpisode(offset);
  if (!other) return;
  replaceView(episodeView(other));
  render();
}

function closeEpisode() {
  if (!openEpisode) return;
  replaceView(listView(view.filters));
  const closed = render();
  closedEpisode = goingBack ? closed : null;
  revealRow(closed);
}

// A search is one step of the history, however many keys it takes.
function changeFilters(changes) {
  const kind = Object.keys(changes).join();
  if (kind === "search" && history.state?.kind === kind) replaceView(changedView(changes));
  else pushView(changedView(changes), kind);
  render();
}

function scrollToSection() {
  if (view.section === FIRST_SECTION) scrollTo(0, 0);
  else byId(view.section)?.scrollIntoView();
}

// The browser must not follow a link itself: in a `srcdoc` frame, it would load the page around the frame.
function followLink(click) {
  const anchor = click.target.closest("a[href^='#']");
  if (!anchor || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  pushView(parseAddress(anchor.getAttribute("href")));
  render();
  if (!openEpisode) scrollToSection();
}

function onAddressChange() {
  const isTyped = isFirstVisit();
  followAddress();
  const closed = render() ?? closedEpisode;
  closedEpisode = null;
  if (isTyped) scrollToSection();
  else if (closed && !openEpisode && listed.includes(closed)) revealRow(closed);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

fillControls();
for (const control of controls) control.addEventListener("input", () => changeFilters({ [control.name]: control.value }));
document.querySelectorAll(".table").forEach(setUpTable);
stickHeaders();
byId("theme").addEventListener("click", switchTheme);
byId("more").addEventListener("click", () => showRows(firstRow, endRow() + PAGE_SIZE));
byId("earlier").addEventListener("click", () => showRows(firstRow - PAGE_SIZE, endRow()));
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("close").addEventListener("click", closeEpisode);
dialog.addEventListener("cancel", (cancel) => {
  cancel.preventDefault();
  closeEpisode();
});
// A browser may close a dialog without a `cancel` that can be prevented.
dialog.addEventListener("close", () => dialog.open || closeEpisode());
addEventListener("keydown", ({ key, altKey, metaKey }) => {
  if (dialog.open && !altKey && !metaKey && ["ArrowLeft", "ArrowRight"].includes(key)) step(key === "ArrowLeft" ? -1 : 1);
});
addEventListener("click", followLink);
addEventListener("hashchange", onAddressChange);
render();
if (isFirstVisit() && location.hash) scrollToSection();
