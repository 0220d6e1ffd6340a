// Wiring. Every control changes the address, and the page is drawn from the address alone.
"use strict";

const FIELD_CONTROLS = { q: "search", in: "scope", sort: "sort" };
const STEPS_BY_KEY = { ArrowLeft: -1, ArrowRight: 1 };
const DOUBLE_CLICK_MS = 300;

let listedRows = [];
let latestDrawing = 0;

async function draw() {
  const drawing = ++latestDrawing;
  const view = currentView();
  showControls(view);
  if (wordsOf(view.q).length && !isIndexed()) {
    byId("count").textContent = "Searching…";
    fill(byId("rows"));
    await searchIsReady();
  }
  const row = openedRow(view);
  const evaluation = row && (await unpackEvaluation(row));
  if (drawing !== latestDrawing) return;

  const focusedRow = document.activeElement.closest(".row")?.row;
  listedRows = matchingRows(view);
  showList(view, listedRows);
  byId("not-listed").hidden = Boolean(row) || !view.subject;
  byId("not-listed").textContent = `The address names the subject “${view.subject}”, but this page does not list it.`;
  if (evaluation) showEvaluation(evaluation, listedRows, wordsOf(view.q));
  else if (dialog.row) returnToList();
  else linkTo(focusedRow)?.focus({ preventScroll: true });
}

function showControls(view) {
  for (const [field, id] of Object.entries(FIELD_CONTROLS)) {
    const control = byId(id);
    if (control.value !== view[field]) control.value = view[field];
    if (control.selectedIndex < 0) control.value = DEFAULTS[field];
  }
  showChips(view);
}

function returnToList() {
  const link = linkTo(dialog.row);
  dialog.row = null;
  dialog.close();
  goTo(link ?? byId("list-heading"), link ? "nearest" : "start");
}

/** Typing replaces the entry that it began, so that Back undoes a search and not one letter of it. */
function change(changes, { isTyping = false } = {}) {
  const address = addressOf({ ...currentView(), ...changes });
  if (address !== addressOf(currentView())) {
    const record = isTyping && history.state?.isTyping ? "replaceState" : "pushState";
    history[record]({ isTyping }, "", address);
  }
  return draw();
}

const changeList = (changes, options) => change({ ...changes, ...NOTHING_OPEN, page: 1 }, options);
const addFilters = (keys) => changeList({ filters: [...new Set([...currentView().filters, ...keys])] });
const goToList = () => goTo(byId("list-heading"));

function goToSearch() {
  goToList();
  byId("search").focus({ preventScroll: true });
}

async function turnPage(step) {
  await change({ page: pageOf(currentView(), listedRows) + step });
  goToList();
}

function openNeighbour(step) {
  const opened = listedRows.indexOf(openedRow(currentView()));
  const row = opened >= 0 && listedRows[opened + step];
  if (row) change({ ...opening(row), page: pageOfIndex(opened + step) });
}

function whenPressed(id, action) {
  byId(id).onclick = () => byId(id).ariaDisabled !== "true" && action();
}

// The summary.

byId("summary").onclick = async (click) => {
  const link = click.target.closest("a");
  if (!link || opensElsewhere(click)) return;
  click.preventDefault();
  await addFilters(viewAt(link.hash).filters);
  goToList();
};
whenPressed("skip", goToSearch);

// The list.

byId("search").oninput = ({ target }) => changeList({ q: target.value }, { isTyping: true });
byId("search").onfocus = searchIsReady;
byId("scope").onchange = ({ target }) => changeList({ in: target.value });
byId("sort").onchange = ({ target }) => changeList({ sort: target.value });
byId("add-filter").onchange = ({ target }) => {
  addFilters([target.value]);
  target.value = "";
};

byId("chips").onclick = async (click) => {
  const button = click.target.closest("button");
  if (!button) return;
  const others = currentView().filters.filter((key) => key !== button.value);
  await changeList(button.id === "clear" ? { filters: [], q: "" } : { filters: others });
  (byId("chips").querySelector("button") ?? byId("list-heading")).focus();
};

byId("rows").onclick = (click) => {
  const row = click.target.closest(".row")?.row;
  const isOnLink = click.target.closest("a");
  if (!row || opensElsewhere(click) || (!isOnLink && isSelectingText())) return;
  click.preventDefault();
  const mayBeSelectingAWord = click.target.closest(".excerpt") && click.pointerType === "mouse";
  if (mayBeSelectingAWord) setTimeout(() => isSelectingText() || change(opening(row)), DOUBLE_CLICK_MS);
  else change(opening(row));
};
whenPressed("previous-page", () => turnPage(-1));
whenPressed("next-page", () => turnPage(1));

// The open evaluation.

whenPressed("previous", () => openNeighbour(-1));
whenPressed("next", () => openNeighbour(1));
whenPressed("close", () => change(NOTHING_OPEN));
whenPressed("to-subject", () => goTo(byId("subject")));
whenPressed("to-judgement", () => goTo(byId("judgement")));
dialog.onclose = () => {
  const wasClosedByBrowser = dialog.row && !dialog.open;
  if (wasClosedByBrowser) change(NOTHING_OPEN);
};

document.onkeydown = (press) => {
  if (press.altKey || opensElsewhere(press)) return;
  if (dialog.open && press.key in STEPS_BY_KEY) openNeighbour(STEPS_BY_KEY[press.key]);
  if (!dialog.open && press.key === "/" && press.target !== byId("search")) {
    press.preventDefault();
    goToSearch();
  }
};

// Opening the page.

/** An address that came from outside shows its list, if it names one. */
async function arrive() {
  await draw();
  const namesAPlace = addressOf(currentView()) !== "#";
  if (namesAPlace) byId("list-heading").scrollIntoView();
}

onpopstate = ({ state }) => (state ? draw() : arrive());
fillFilterMenu();
fill(byId("subjects-left-out"), run.notes.join(" ")).hidden = !run.notes.length;
arrive().then(() => setTimeout(searchIsReady));
