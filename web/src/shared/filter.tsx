// Filters: which rows meet them, a menu that adds one, and a removable chip for each that applies.
import { useMemo, useRef } from "preact/hooks";
import { filterKey } from "./address";
import { spelledOut } from "./format";

const MOST_IN_A_MENU_GROUP = 200;

export interface Filter<Row> {
  kind: string;
  value: string;
  label: string;
  /** Filters of one group exclude each other, so a row need meet only one of them. */
  group?: string | null;
  test(row: Row): boolean;
}

export const keyOf = (filter: { kind: string; value: string }) => filterKey(filter.kind, filter.value);

/** The filters with these keys. One that is not known, as in an address from another run, matches nothing. */
export function chosenFilters<Row>(known: Filter<Row>[], keys: string[]): Filter<Row>[] {
  return keys.map((key) => {
    const [kind = "", value = ""] = [...new URLSearchParams(key)].flat();
    const ofKind = known.filter((each) => each.kind === kind);
    const group = ofKind.every((each) => each.group === ofKind[0]?.group) ? ofKind[0]?.group : null;
    const unknown = { kind, value, label: `${kind}: ${value}`, group, test: () => false };
    return ofKind.find((each) => each.value === value) ?? unknown;
  });
}

/** A row must meet one filter of each list. */
function alternativesOf<Row>(filters: Filter<Row>[]): Filter<Row>[][] {
  const groups = new Map<string, Filter<Row>[]>();
  for (const filter of filters) {
    const group = filter.group ?? keyOf(filter);
    groups.set(group, [...(groups.get(group) ?? []), filter]);
  }
  return [...groups.values()];
}

export function filtered<Row>(rows: Row[], filters: Filter<Row>[]): Row[] {
  const groups = alternativesOf(filters);
  return rows.filter((row) => groups.every((group) => group.some((filter) => filter.test(row))));
}

interface MenuProps<Row> {
  filters: Filter<Row>[];
  /** The heading of each kind that the menu offers. */
  headings: Record<string, string>;
  onAdd: (key: string) => void;
}

export function FilterMenu<Row>({ filters, headings, onAdd }: MenuProps<Row>) {
  function add({ currentTarget: menu }: { currentTarget: HTMLSelectElement }) {
    onAdd(menu.value);
    menu.value = "";
  }
  function group([kind, heading]: [string, string]) {
    const offered = filters.filter((each) => each.kind === kind).sort((a, b) => a.label.localeCompare(b.label));
    const label = offered.length > MOST_IN_A_MENU_GROUP ? `${heading} (search for the rest)` : heading;
    const options = offered
      .slice(0, MOST_IN_A_MENU_GROUP)
      .map((each) => <option value={keyOf(each)}>{spelledOut(each.label)}</option>);
    return options.length > 0 && <optgroup label={label}>{options}</optgroup>;
  }
  const groups = useMemo(() => Object.entries(headings).map(group), [filters, headings]);
  return (
    <select id="add-filter" class="control" aria-label="Add a filter" onChange={add}>
      <option value="" hidden>
        Add a filter
      </option>
      {groups}
    </select>
  );
}

interface ChipsProps<Row> {
  filters: Filter<Row>[];
  /** Whether a search applies too, which "Clear all" also ends. */
  hasSearch?: boolean;
  onChange: (changes: { filters: string[]; q?: string }) => Promise<void>;
}

export function FilterChips<Row>({ filters, hasSearch = false, onChange }: ChipsProps<Row>) {
  const chips = useRef<HTMLDivElement>(null);
  async function change(changes: { filters: string[]; q?: string }) {
    await onChange(changes);
    (chips.current?.querySelector("button") ?? document.getElementById("list-heading"))?.focus();
  }
  const joiner = (word: string, index: number) => index > 0 && <span class="muted small">{word}</span>;
  const chip = (filter: Filter<Row>) => (
    <button
      class="filter"
      aria-label={`Remove the filter ${filter.label}`}
      onClick={() => change({ filters: filters.filter((each) => each !== filter).map(keyOf) })}
    >
      <span class="one-line">{spelledOut(filter.label)}</span>
    </button>
  );
  return (
    <div id="chips" class="chips" ref={chips}>
      {alternativesOf(filters).map((group, index) => [
        joiner("and", index),
        <span class="chips alternatives">{group.map((filter, place) => [joiner("or", place), chip(filter)])}</span>,
      ])}
      {(filters.length > 0 || hasSearch) && (
        <button id="clear" class="small" onClick={() => change({ filters: [], q: "" })}>
          Clear all
        </button>
      )}
    </div>
  );
}
