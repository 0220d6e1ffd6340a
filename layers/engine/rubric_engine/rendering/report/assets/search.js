// Searching all that the page holds of each evaluation, its prompts apart.
"use strict";

const SCOPES = { all: ["subject", "judgement", "criteria"], subject: ["subject"], judgement: ["judgement"] };
const SNIPPET = { before: 40, after: 160 };

const wordsOf = (query) => query.normalize().split(/\s+/).filter(Boolean);
const scopesOf = (view) => (Object.hasOwn(SCOPES, view.in) ? SCOPES[view.in] : SCOPES.all);
const folded = (text) => text.normalize().toLowerCase().replaceAll("ς", "σ");

let indexing = null;
const isIndexed = () => run.rows.every((row) => row.searchable);

/** Settles once each row has `searchable`: for each scope, its sources and their text in lower case. */
function searchIsReady() {
  indexing ??= indexRows();
  return indexing;
}

async function indexRows() {
  const criteriaByOutline = new Map();
  for (const row of run.rows) {
    const [parts, details, outline] = await Promise.all([row.subject, row.details, row.outline].map(unshelve));
    if (!criteriaByOutline.has(outline)) criteriaByOutline.set(outline, searchable(criteriaSources(outline ?? [])));
    row.searchable = {
      subject: searchable([...subjectSources(row, parts ?? []), ...labelsOf(details)]),
      judgement: searchable(judgementSources(row, details)),
      criteria: criteriaByOutline.get(outline),
    };
  }
}

/** Sources are pairs of a label and a text. */
function searchable(sources) {
  const present = sources.filter(([, text]) => text);
  return { sources: present, haystack: folded(present.map(([, text]) => text).join("\n")) };
}

function subjectSources(row, parts) {
  const tags = tagsOf(row).map((tag) => ["Tag", tag]);
  const texts = parts.flatMap((part) => part.passages.flatMap((passage) => passageSources(part, passage)));
  return [...texts, ...tags, ["Subject", row.id]];
}

function passageSources(part, passage) {
  const label = part.kind === "messages" ? `Message ${passage.message}` : (passage.name ?? part.label);
  return textsOf(passage).map((text) => [label, text]);
}

function judgementSources(row, details) {
  return [
    ...(details.Criteria ?? []).map((result) => ["Reason", result.Rationale]),
    ...(details.Warnings ?? []).map((warning) => ["Warning", warning]),
    ["Error", details.Error && `${details.Error.Code}: ${details.Error.Message}`],
    ["Outcome", run.outcomes[row.outcome]],
    ["Rater", row.rater],
    ["Evaluation", row.evaluation],
  ];
}

/** In a run with one rubric, a word of a description would match every row, and tell none apart. */
function criteriaSources(outline) {
  const texts = outline.flatMap((node) => [node.Name, node.Key, run.hasManyRubrics && node.Description]);
  return texts.map((text) => ["Criterion", text]);
}

/** A test of whether a row holds every word. Wait for `searchIsReady` first. */
function searchTest(view) {
  const words = wordsOf(view.q).map(folded);
  const scopes = scopesOf(view);
  return (row) => words.every((word) => scopes.some((scope) => row.searchable[scope].haystack.includes(word)));
}

/** The first place at which a row holds one of the words, as {label, text}. */
function snippetOf(row, view) {
  const words = wordsOf(view.q);
  for (const [label, text] of scopesOf(view).flatMap((scope) => row.searchable[scope].sources)) {
    const [hit] = wordSpans(text, words);
    if (!hit) continue;
    const start = reach(text, hit.start, -1, { characters: SNIPPET.before, lines: 1 });
    return { label, text: (start ? "…" : "") + text.slice(start, hit.end + SNIPPET.after) };
  }
  return null;
}
