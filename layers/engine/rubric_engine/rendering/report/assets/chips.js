// The filters that apply: which rows meet them, and a removable chip for each.
"use strict";

const MOST_IN_A_MENU_GROUP = 200;
const MENU_GROUPS = {
  outcome: "Outcome",
  error: "Judge failure",
  flag: "Doubt",
  short: "Criterion",
  tag: "Tag",
  meta: "Meta",
};

/** Lists of keys. A row must meet one filter of each list. */
function alternativesOf(view) {
  const groups = new Map();
  for (const key of view.filters) {
    const group = filterOf(key).group ?? key;
    groups.set(group, [...(groups.get(group) ?? []), key]);
  }
  return [...groups.values()];
}

function filterTest(view) {
  const groups = alternativesOf(view).map((keys) => keys.map((key) => filterOf(key).number));
  return (row) => groups.every((numbers) => numbers.some((number) => row.filters.includes(number)));
}

function showChips(view) {
  const joiner = (word, index) => index > 0 && make("span", { className: "muted small" }, word);
  const either = (keys) => keys.map((key, index) => [joiner("or", index), filterChip(key)]);
  const group = (keys) => make("span", { className: "chips alternatives" }, either(keys));
  const chips = alternativesOf(view).map((keys, index) => [joiner("and", index), group(keys)]);
  const canClear = view.filters.length > 0 || view.q;
  fill(byId("chips"), chips, canClear && make("button", { id: "clear", className: "small" }, "Clear all"));
}

function filterChip(key) {
  const { label } = filterOf(key);
  const name = make("span", { className: "one-line" }, label);
  return make("button", { className: "filter", value: key, ariaLabel: `Remove the filter ${label}` }, name);
}

function fillFilterMenu() {
  for (const [kind, label] of Object.entries(MENU_GROUPS)) {
    const entries = [...filtersByKey].filter(([, each]) => each.kind === kind);
    const options = entries.map(([key, each]) => make("option", { value: key }, each.label));
    options.sort((one, other) => one.text.localeCompare(other.text));
    const heading = options.length > MOST_IN_A_MENU_GROUP ? `${label} (search for the rest)` : label;
    const group = make("optgroup", { label: heading }, options.slice(0, MOST_IN_A_MENU_GROUP));
    if (options.length) byId("add-filter").append(group);
  }
}
