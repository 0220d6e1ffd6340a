"use strict";

const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const { rows, labels } = JSON.parse(byId("data").textContent);
const view = { shown: rows, page: 0, sort: null, descending: false, picked: null, opened: null };

/** Strings become text nodes and never markup, which is what keeps users' text text. */
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

const chip = (text, tone = "neutral") => make("span", { className: `chip ${tone}` }, text);
const muted = (...children) => make("p", { className: "muted" }, ...children);
const facts = (...items) => make("p", { className: "facts" }, items.filter(Boolean).map((item) => make("span", {}, item, make("wbr"))));
const count = (number) => number.toLocaleString("en");
const money = (usd) => `$${usd.toFixed(usd && usd < 0.001 ? 6 : 4)}`;

/** Colours a node by how good an answer is, from 0 to 1. */
function toned(node, merit) {
  node.classList.add(merit == null ? "neutral" : "merit");
  node.style.setProperty("--merit", merit ?? 0);
  return node;
}

// The shelf: see shelf.py.

const boxes = new Map();

async function unshelve(place) {
  if (!place) return null;
  const [box, index] = place;
  if (!boxes.has(box)) {
    const bytes = Uint8Array.from(atob(byId(`box-${box}`).textContent), (character) => character.charCodeAt(0));
    boxes.set(box, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json());
  }
  return (await boxes.get(box))[index];
}

// The table.

function scoreBar(row) {
  const filled = make("i", { style: `width:${row.score * 100}%` });
  return make("span", { className: `gauge ${row.verdict}` }, make("b", {}, row.score.toFixed(3)), make("span", { className: "bar" }, filled));
}

const subjectCell = (row) => [
  make("button", { className: "link" }, row.id),
  make("p", { className: "muted clamp", dir: "auto" }, row.excerpt),
];

const columns = [
  { field: "id", title: "Subject", show: subjectCell },
  { field: "rater", title: "Rater", show: (row) => row.rater },
  { field: "tags", title: "Tags", show: (row) => row.tags.slice(0, 3).map((tag) => chip(tag)).concat(row.tags[3] && " …") },
  { field: "verdict", title: "Outcome", show: (row) => chip(labels[row.verdict], row.verdict) },
  { field: "score", title: "Score", show: scoreBar },
  { field: "weakest", title: "Lost most on", show: (row) => row.weakest },
  { field: "confidence", title: "Confidence", className: "number", show: (row) => row.confidence.toFixed(2) },
  { field: "cost", title: "Cost", className: "number", show: (row) => money(row.cost) },
].filter(({ field }) => rows.some((row) => has(row, field)));

function has(row, field) {
  return row[field] != null && row[field].length !== 0;
}

const collator = new Intl.Collator("en", { numeric: true });

/** Rows with no value go last in both directions: a failure is not a low score. */
function inOrder(one, other) {
  const [a, b] = [one[view.sort], other[view.sort]];
  if (!has(one, view.sort) || !has(other, view.sort)) return has(other, view.sort) - has(one, view.sort);
  return (typeof a === "number" ? a - b : collator.compare(a, b)) * (view.descending ? -1 : 1);
}

function filter() {
  const [search, verdict, tag] = ["search", "verdict", "tag"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  view.shown = rows.filter((row, position) => {
    row.words ??= [row.id, row.rater, row.tags, row.excerpt, row.weakest].join(" ").toLowerCase();
    return (
      (!verdict || row.verdict === verdict) &&
      (!tag || row.tags?.includes(tag)) &&
      (!view.picked || view.picked.has(position)) &&
      words.every((word) => row.words.includes(word))
    );
  });
  if (view.sort) view.shown.sort(inOrder);
  byId("picked").hidden = !view.picked;
  turnTo(0);
}

function turnTo(page) {
  view.page = page;
  const [first, total] = [page * PAGE_SIZE, view.shown.length];
  const listed = view.shown.slice(first, first + PAGE_SIZE);
  const cells = (row) => columns.map(({ field, className = "", show }) => make("td", { className }, has(row, field) ? show(row) : "–"));
  byId("rows").replaceChildren(...listed.map((row, index) => make("tr", { onclick: () => openRow(first + index) }, cells(row))));
  byId("count").textContent = total ? `${count(first + 1)}–${count(first + listed.length)} of ${count(total)}` : "No evaluation matches";
  byId("back").disabled = page === 0;
  byId("forward").disabled = first + PAGE_SIZE >= total;
}

function sortBy(field, header) {
  view.descending = view.sort === field && !view.descending;
  view.sort = field;
  for (const each of byId("head").children) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
  filter();
}

/** A click on a part of the summary lists exactly the evaluations that it counts. */
function pick({ rows: positions, label = "", verdict = "", tag = "" }) {
  view.picked = positions ? new Set(JSON.parse(positions)) : null;
  byId("picked").textContent = label;
  for (const [id, value] of Object.entries({ search: "", verdict, tag })) byId(id).value = value;
  filter();
  byId("evaluations").scrollIntoView();
}

// One evaluation.

/** Offsets count code points, so the text is cut as an array of them. Quotes may overlap. */
function highlighted(text, results) {
  const points = Array.from(text);
  const spans = results
    .flatMap((result) => (result.Evidence ?? []).map((evidence) => ({ ...evidence, evidence, result })))
    .filter(({ Start, End, Quote }) => Start != null && End != null && points.slice(Start, End).join("") === Quote);
  const cuts = [...new Set([0, points.length, ...spans.flatMap(({ Start, End }) => [Start, End])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = points.slice(cuts[index], end).join("");
    const over = spans.filter(({ Start, End }) => Start <= cuts[index] && end <= End);
    if (!over.length) return piece;
    const title = [...new Set(over.map(({ result }) => `${result.Key}: ${answerOf(result)}`))].join("\n");
    const merits = over.map(({ result }) => result.merit).filter((merit) => merit != null);
    const mark = make("mark", { title, quotes: over.map(({ evidence }) => evidence) }, piece);
    return toned(mark, merits.length ? Math.min(...merits) : null);
  });
}

function pointTo(evidence) {
  for (const mark of byId("body").querySelectorAll("mark")) mark.classList.toggle("active", mark.quotes.includes(evidence));
  byId("body").querySelector("mark.active")?.scrollIntoView({ block: "center" });
}

function answerOf(result) {
  if (result.NotApplicable) return "N/A";
  return String(result.Level ?? result.Value ?? result.NormalizedScore?.toFixed(3) ?? (result.Group ? "No score" : "Unanswered"));
}

function resultCard(result) {
  const samples = result.SampleLevels ?? [];
  const votes = samples.map((level, index) => chip([result.SampleModels?.[index], level ?? "no answer"].filter((part) => part != null).join(": ")));
  const quote = (evidence) => toned(make("button", { className: "quote text", onclick: () => pointTo(evidence) }, evidence.Quote), result.merit);
  return make(
    "div",
    { className: "result", style: `margin-left:${Math.min(result.Depth ?? 0, 6) * 14}px` },
    make(
      "p",
      {},
      make("b", {}, result.Name ?? result.Key),
      result.GateFailed && chip(`gate ${result.Gate ?? ""} failed`, "GateFailed"),
      result.Weight < 0 && chip("penalty"),
      result.Advisory && chip("advisory"),
      toned(chip(answerOf(result), ""), result.merit),
    ),
    result.Description && muted(result.Description),
    result.Rationale && make("p", { className: "text" }, result.Rationale),
    (result.Evidence ?? []).map(quote),
    samples.length > 1 && muted(new Set(result.SampleModels).size > 1 ? "Votes " : "Samples ", votes),
    (result.Confidence != null || result.AnsweredBy || result.RoutingReason) &&
      facts(
        result.Confidence != null && `Confidence ${result.Confidence.toFixed(2)} (${result.ConfidenceSource ?? "Stated"}, not calibrated)`,
        result.AnsweredBy && `Answered by ${result.AnsweredBy}`,
        result.RoutingReason,
      ),
  );
}

/** The messages are unpacked when the call is first opened. */
function callCard(call) {
  const title = facts(
    make("b", {}, call.Criterion ?? "Whole rubric"),
    call.Model,
    call.Sample && `sample ${call.Sample}`,
    call.Reask && `re-ask ${call.Reask}`,
    call.Attempt && `attempt ${call.Attempt}`,
    call.InputTokens != null && `${count(call.InputTokens + (call.OutputTokens ?? 0))} tokens`,
    `${count(call.LatencyMs)} ms`,
    call.Error && chip(call.Error.Code, "Failed"),
  );
  const card = make("details", {}, make("summary", { className: "facts" }, [...title.children]));
  const fill = async () => {
    const sent = await Promise.all(call.Messages.map(async ([role, place]) => [role, await unshelve(place)]));
    const parts = [...sent, ["Reply", call.Reply], ["Error", call.Error?.Message], ["Warning", call.Warning]];
    card.append(...parts.filter(([, text]) => text).flatMap(([name, text]) => [make("h3", {}, name), make("pre", {}, text)]));
  };
  card.addEventListener("toggle", fill, { once: true });
  return card;
}

function subjectPane(subject, results) {
  if (!subject) return make("div", {}, make("h3", {}, "Text"), muted("This run does not hold the subject's text."));
  const { Text, Input, ...context } = subject;
  const part = ([name, text]) => text && [make("h3", {}, name), make("p", { className: "text muted" }, text)];
  const text = make("p", { id: "text", className: "text" }, highlighted(Text, results));
  return make("div", {}, part(["Input", Input]), make("h3", {}, "Text"), text, Object.entries(context).map(part));
}

function judgementPane(details, results, calls) {
  const notice = (text) => make("p", { className: "notice text" }, text);
  return make(
    "div",
    {},
    details.Error && notice(`${details.Error.Code}: ${details.Error.Message}`),
    details.Outcome === "Incomplete" && notice("Too few criteria were answered to give a score. This is not a low score."),
    (details.Warnings ?? []).map(notice),
    results.length > 0 && [make("h3", {}, "Criteria"), results.map(resultCard)],
    calls.length > 0 && [make("h3", {}, "Prompts sent"), calls.map(callCard)],
    make("h3", {}, "Record"),
    facts(
      details.EvaluationID,
      details.Rubric && [details.Rubric.Name, details.Rubric.Version].filter(Boolean).join("@"),
      details.EvaluatorName,
      details.Threshold != null && `threshold ${details.Threshold}`,
      details.DroppedQuotes && `quotes dropped as not in the text: ${details.DroppedQuotes}`,
      details.FailedCalls && `failed calls: ${details.FailedCalls}`,
    ),
  );
}

async function openRow(index) {
  const row = view.shown[index];
  if (!row) return;
  view.opened = index;
  const [subject, details] = await Promise.all([row.subject, row.details].map(unshelve));
  const [outline, ...calls] = await Promise.all([details.Outline, ...details.Calls].map(unshelve));
  if (view.opened !== index) return;
  const nodes = new Map((outline ?? []).map((node) => [node.Key, node]));
  const results = (details.Criteria ?? []).map((result) => {
    const [node, score] = [nodes.get(result.Key), result.NormalizedScore];
    return { ...node, ...result, merit: score != null && node?.Weight < 0 ? 1 - score : score };
  });
  const heading = [row.id, row.rater && chip(row.rater), chip(labels[row.verdict], row.verdict), row.score?.toFixed(3), row.score != null && details.Band && chip(details.Band)];
  byId("heading").replaceChildren(...heading.filter(Boolean).map((part) => make("span", {}, part)));
  byId("body").replaceChildren(subjectPane(subject, results), judgementPane(details, results, calls));
  byId("earlier").disabled = index === 0;
  byId("later").disabled = index === view.shown.length - 1;
  if (!byId("details").open) byId("details").showModal();
}

// Wiring.

for (const { field, title, className = "" } of columns) {
  const header = make("th", { className }, make("button", { onclick: () => sortBy(field, header) }, title));
  byId("head").append(header);
}
for (const id of ["search", "verdict", "tag"]) byId(id).oninput = filter;
for (const button of document.querySelectorAll("[data-rows], [data-verdict], [data-tag]")) button.onclick = () => pick(button.dataset);
byId("picked").onclick = () => {
  view.picked = null;
  filter();
};
byId("back").onclick = () => turnTo(view.page - 1);
byId("forward").onclick = () => turnTo(view.page + 1);
byId("earlier").onclick = () => openRow(view.opened - 1);
byId("later").onclick = () => openRow(view.opened + 1);
byId("close").onclick = () => byId("details").close();
document.onkeydown = ({ key }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && byId("details").open) openRow(view.opened + step);
};
filter();
