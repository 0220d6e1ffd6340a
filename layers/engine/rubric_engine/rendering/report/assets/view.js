// What the reader is looking at. All of it is in the address, so reload, Back, Forward and a copied link keep it.
"use strict";

const FILTER_KINDS = ["outcome", "error", "flag", "tag", "meta", "score", "short", "gate", "level"];
const DEFAULTS = { q: "", in: "all", sort: "worst", page: "1", subject: "", evaluation: "" };
const NOTHING_OPEN = { subject: "", evaluation: "" };

/** A view has each field of DEFAULTS, and `filters`, a list of keys. */
function viewAt(address) {
  const fields = new URLSearchParams(address.slice(1));
  const filters = [...fields].filter(([kind]) => FILTER_KINDS.includes(kind));
  const view = { filters: [...new Set(filters.map(([kind, value]) => filterKey(kind, value)))] };
  for (const [name, fallback] of Object.entries(DEFAULTS)) view[name] = fields.get(name) ?? fallback;
  return view;
}

function addressOf(view) {
  const changed = Object.keys(DEFAULTS).filter((name) => String(view[name]) !== DEFAULTS[name]);
  const fields = changed.map((name) => new URLSearchParams([[name, view[name]]]).toString());
  return `#${[...view.filters, ...fields].join("&")}`;
}

const currentView = () => viewAt(location.hash);

/** The fields that open a row. A subject's id is enough, unless it was evaluated more than once. */
function opening(row) {
  return { subject: row.id, evaluation: rowsBySubject.get(row.id).length > 1 ? row.evaluation : "" };
}

function openedRow(view) {
  const candidates = rowsBySubject.get(view.subject) ?? [];
  return candidates.find((row) => !view.evaluation || row.evaluation === view.evaluation);
}
