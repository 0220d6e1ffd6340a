// The run, as page.py gave it.
"use strict";

const run = pageData();

const TONES = {
  Passed: "good",
  BelowThreshold: "bad",
  GateFailed: "bad",
  NotApplicableFailure: "bad",
  Failed: "warn",
  Incomplete: "warn",
  Running: "warn",
  Draft: "warn",
};
const toneOf = (row) => TONES[row.outcome] ?? "neutral";
const outcomeChip = (row) => chip(run.outcomes[row.outcome], toneOf(row));
const dollars = (usd) => `$${usd.toFixed(usd && usd < 0.001 ? 6 : 4)}`;

/** A view names a filter by its key, which is also how the address spells it. */
const filterKey = (kind, value) => new URLSearchParams([[kind, value]]).toString();
const numberedFilters = run.filters.map((each, number) => ({ ...each, number }));
const filtersByKey = new Map(numberedFilters.map((each) => [filterKey(each.kind, each.value), each]));

/** A filter that this page does not know, as in an address from another run, matches nothing. */
function filterOf(key) {
  const [[kind, value]] = new URLSearchParams(key);
  const group = kind === "outcome" || kind === "error" ? "outcome" : null;
  return filtersByKey.get(key) ?? { kind, value, label: `${kind}: ${value}`, group, number: -1 };
}

const filtersMet = (row) => row.filters.map((number) => run.filters[number]);
const filtersOfKind = (row, kind) => filtersMet(row).filter((each) => each.kind === kind);
const tagsOf = (row) => filtersOfKind(row, "tag").map((each) => each.value);
/** The subject's Group and Meta, as pairs of a name and a value. */
const labelsOf = ({ Group, Meta = [] }) => (Group ? [["Group", Group], ...Meta] : Meta);
const hasLowCoverage = (row) => filtersOfKind(row, "flag").some((each) => each.value === "unread");
const flagChips = (row) => filtersOfKind(row, "flag").map((each) => chip(each.label, "warn"));

const rowsBySubject = new Map();
for (const row of run.rows) {
  if (!rowsBySubject.has(row.id)) rowsBySubject.set(row.id, []);
  rowsBySubject.get(row.id).push(row);
}
