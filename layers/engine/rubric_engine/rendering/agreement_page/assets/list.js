// The list of disagreements. The address holds its filter and the open case:
// #criterion=KEY&judge=LEVEL&people=LEVEL&subject=ID&on=KEY
"use strict";

const CASES_AT_FIRST = 12;
const CASES_ON_REQUEST = 50;
const FILTERS = ["criterion", "judge", "people"];

const data = pageData();
const criteria = new Map(data.criteria.map((criterion) => [criterion.key, criterion]));
let view = {};

const viewInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const isOpenCase = (row) => row.id === view.subject && row.key === (view.on ?? view.criterion);

function keepInAddress(next) {
  view = Object.fromEntries(Object.entries(next).filter(([, value]) => value != null));
  history.replaceState(null, "", `#${new URLSearchParams(view).toString() || "disagreements"}`);
}

function matches(row) {
  const fields = { criterion: row.key, judge: row.judge, people: row.people };
  return FILTERS.every((name) => view[name] == null || view[name] === fields[name]);
}

/** How many match the filter in the runs, which may be more than the page holds. */
function totalInRuns() {
  if (view.criterion == null) return data.total;
  const { count = 0, matrix } = criteria.get(view.criterion) ?? {};
  if (view.judge == null || !matrix) return count;
  const [row, column] = [view.judge, view.people].map((level) => matrix.Labels.indexOf(level));
  return row === column ? 0 : (matrix.Counts[row]?.[column] ?? 0);
}

function showList() {
  const rows = data.rows.filter(matches);
  const total = Math.max(rows.length, totalInRuns());
  const inCell = view.judge != null && [
    ` where the judge gave ${view.judge} and people ${view.people}. `,
    make("a", { href: `#${new URLSearchParams({ criterion: view.criterion })}` }, "Show all levels"),
  ];
  byId("filter").selectedIndex = 1 + data.criteria.findIndex((each) => each.key === view.criterion);
  fill(byId("count"), plural(total, "disagreement"), inCell || (total > 1 && ", worst first"));
  fill(byId("lacks"), lacks(rows, total).filter(Boolean).map(notice));
  fill(byId("cases"));
  showMore(rows, Math.max(CASES_AT_FIRST, rows.findIndex(isOpenCase) + 1));
}

function lacks(rows, total) {
  const isUnknown = view.criterion != null && !criteria.has(view.criterion);
  return [
    isUnknown && `This page has no criterion with the key ${view.criterion}.`,
    view.subject != null && !rows.some(isOpenCase) && `This page lists no such disagreement on ${view.subject}.`,
    rows.length < total &&
      `The page holds ${withCommas(rows.length)} of these ${withCommas(total)}: it keeps the worst of each criterion. ` +
        "Its figures cover them all.",
    ...data.notes,
  ];
}

/** Gives the first of the cases that it adds. */
function showMore(rows, count) {
  const shown = byId("cases").children.length;
  const cases = rows.slice(shown, shown + count).map((row) => caseView(row, criteria.get(row.key), isOpenCase(row)));
  byId("cases").append(...cases.map((each) => make("li", {}, each)));
  const left = rows.length - shown - cases.length;
  const button = byId("further");
  button.hidden = left === 0;
  button.textContent = `Show ${Math.min(left, CASES_ON_REQUEST)} more of ${withCommas(left)}`;
  button.onclick = () => showMore(rows, CASES_ON_REQUEST).firstChild.focus();
  return cases[0];
}

async function followAddress() {
  const next = viewInAddress();
  const namesCases = next.criterion != null || next.subject != null;
  const isToAnotherSection = !namesCases && location.hash !== "#disagreements" && location.hash !== "";
  if (isToAnotherSection && byId("count").hasChildNodes()) return;
  view = namesCases ? next : {};
  showList();
  if (!namesCases) return;
  const open = byId("cases").querySelector(".case[open]");
  await open?.draw();
  (open?.firstChild ?? byId("disagreements")).focus({ preventScroll: true });
  (open ?? byId("disagreements")).scrollIntoView();
}

function onToggle({ target: { row, open } }) {
  if (!row || open === isOpenCase(row)) return;
  keepInAddress({ ...view, subject: open ? row.id : null, on: open && row.key !== view.criterion ? row.key : null });
}

function onFilter() {
  keepInAddress({ criterion: data.criteria[byId("filter").selectedIndex - 1]?.key });
  showList();
}

/** A link to the address that is already open changes nothing, so the browser would stay where it is. */
function onClick({ target }) {
  if (target.closest("a")?.hash === location.hash) followAddress();
}

const option = (name, count) => make("option", {}, `${name} (${withCommas(count)})`);
fill(byId("filter"), option("All criteria", data.total), data.criteria.map((each) => option(each.name, each.count)));
byId("filter").onchange = onFilter;
byId("cases").addEventListener("toggle", onToggle, { capture: true });
addEventListener("click", onClick);
addEventListener("hashchange", followAddress);
followAddress();
