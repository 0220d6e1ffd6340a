// The list of evaluations: its order, its pages and its rows.
"use strict";

const PAGE_SIZE = 25;
const TAGS_SHOWN = 3;
const WORST_FIRST = ["bad", "warn", "neutral", "good"];

const names = new Intl.Collator("en", { numeric: true });

/** Rows with no value go last in both directions: a judge's failure is not a low score. */
function byField(field, direction) {
  return (one, other) => {
    const lacking = (one[field] == null) - (other[field] == null);
    return lacking || direction * (one[field] - other[field]) || 0;
  };
}

const byTone = (one, other) => WORST_FIRST.indexOf(toneOf(one)) - WORST_FIRST.indexOf(toneOf(other));
const lowestFirst = byField("score", 1);
const ORDERS = new Map([
  ["worst", (one, other) => byTone(one, other) || lowestFirst(one, other)],
  ["lowest", lowestFirst],
  ["highest", byField("score", -1)],
  ["confidence", byField("confidence", 1)],
  ["coverage", byField("coverage", 1)],
  ["cost", byField("cost", -1)],
  ["name", (one, other) => names.compare(one.id, other.id)],
  ["input", () => 0],
]);

function matchingRows(view) {
  const rows = run.rows.filter(filterTest(view)).filter(searchTest(view));
  return rows.sort(ORDERS.get(view.sort) ?? ORDERS.get("worst"));
}

const pageOfIndex = (index) => Math.floor(index / PAGE_SIZE) + 1;

/** The page that the view asks for, or the nearest that there is. */
function pageOf(view, rows) {
  const asked = Number.parseInt(view.page) || 1;
  return Math.max(1, Math.min(asked, pageOfIndex(rows.length - 1)));
}

function showList(view, rows) {
  const first = (pageOf(view, rows) - 1) * PAGE_SIZE;
  const shown = rows.slice(first, first + PAGE_SIZE);
  fill(byId("rows"), shown.map((row) => listRow(row, view)));
  byId("count").textContent = countInWords(first, shown.length, rows.length);
  byId("pager").hidden = rows.length <= PAGE_SIZE;
  byId("page").textContent = `Page ${withCommas(pageOfIndex(first))} of ${withCommas(pageOfIndex(rows.length - 1))}`;
  byId("previous-page").ariaDisabled = first === 0;
  byId("next-page").ariaDisabled = first + PAGE_SIZE >= rows.length;
}

function countInWords(first, shown, matching) {
  const range = `${withCommas(first + 1)}–${withCommas(first + shown)} of ${withCommas(matching)}`;
  const count = matching ? range : "No evaluation matches";
  const isPartial = run.rows.length < run.total;
  return isPartial ? `${count}, among the ${withCommas(run.rows.length)} that this page lists` : count;
}

function listRow(row, view) {
  const link = make("a", { className: "open", href: addressOf({ ...view, ...opening(row) }) }, row.id);
  const labels = [row.rater && chip(row.rater), tagChips(row), facts(row.contents)];
  const title = make("p", { className: "chips" }, link, labels);
  return make(
    "li",
    { className: "table-row row", row },
    make("div", { className: "subject" }, title, excerpt(row, view)),
    make("p", { className: "outcome chips" }, outcomeChip(row), flagChips(row)),
    make("div", { className: `score ${toneOf(row)}` }, scoreGauge(row), sortedFigure(row, view)),
    make("p", { className: "why small two-lines" }, why(row)),
  );
}

function tagChips(row) {
  const tags = tagsOf(row);
  const more = tags.length > TAGS_SHOWN && chip(`+${tags.length - TAGS_SHOWN}`);
  return [tags.slice(0, TAGS_SHOWN).map((tag) => chip(tag)), more];
}

/** The text's opening, or where the search matched. */
function excerpt(row, view) {
  const words = wordsOf(view.q);
  const snippet = words.length > 0 && snippetOf(row, view);
  const content = snippet ? [make("b", {}, `${snippet.label}: `), withHits(snippet.text, words)] : row.excerpt;
  return make("p", { className: "excerpt muted small two-lines", dir: "auto" }, content);
}

function scoreGauge(row) {
  if (row.score == null) return make("span", { className: "muted small" }, "No score");
  const bar = make("span", { className: "bar" }, make("i", { style: `width: ${row.score * 100}%` }));
  return make("span", { className: "gauge" }, make("b", {}, row.score.toFixed(3)), bar);
}

function sortedFigure(row, view) {
  if (view.sort === "confidence" && row.confidence != null) return facts(`Confidence ${row.confidence.toFixed(2)}`);
  if (view.sort === "coverage" && row.coverage != null) return facts(`Coverage ${(100 * row.coverage).toFixed(1)}%`);
  if (view.sort === "cost" && row.cost != null) return facts(dollars(row.cost));
  return null;
}

function why(row) {
  if (row.outcome === "Failed") return row.error;
  if (row.whyIncomplete) return row.whyIncomplete;
  const unnamed = row.shortfalls - row.weakest.length;
  const more = unnamed > 0 && make("span", { className: "muted" }, ` and ${withCommas(unnamed)} more`);
  return [row.weakest.join(", "), more, row.error && `. Judge failed: ${row.error}`];
}

function linkTo(row) {
  return [...byId("rows").children].find((item) => item.row === row)?.querySelector(".open");
}
