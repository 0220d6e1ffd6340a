// The list, in pages. Filter and search its rows with filter.tsx and search.tsx, and keep its page in the address.
import type { ComponentChild, ComponentChildren } from "preact";
import { Button, goTo } from "./components";
import { withCommas } from "./format";

const PAGE_SIZE = 25;

/** The page that holds a row, as the address spells it. */
export const pageOfIndex = (index: number, size = PAGE_SIZE) => String(Math.floor(Math.max(index, 0) / size) + 1);
export const goToList = () => goTo(document.getElementById("list-heading"));

export interface ListProps<Row> {
  id: string;
  title: string;
  rows: Row[];
  /** Gives an `li`, with a key. */
  draw: (row: Row) => ComponentChild;
  /** A page that does not exist shows the nearest that does. */
  page: string;
  onPage: (page: string) => Promise<void> | void;
  pageSize?: number;
  /** The words beside the title, from a range such as "1–25 of 80", which is null if there is no row. */
  count: (range: string | null) => ComponentChildren;
  /** Notices, controls and the columns' heads. */
  children?: ComponentChildren;
}

export function List<Row>({ rows, pageSize = PAGE_SIZE, ...props }: ListProps<Row>) {
  const pages = Math.max(1, Math.ceil(rows.length / pageSize));
  const page = Math.max(1, Math.min(Number.parseInt(props.page) || 1, pages));
  const first = (page - 1) * pageSize;
  const shown = rows.slice(first, first + pageSize);
  const range = `${withCommas(first + 1)}–${withCommas(first + shown.length)} of ${withCommas(rows.length)}`;
  async function turn(step: number) {
    await props.onPage(String(page + step));
    goToList();
  }
  return (
    <section class="card list" id={props.id}>
      <header>
        <h2 id="list-heading" tabIndex={-1}>
          {props.title}
        </h2>
        <p id="count" class="muted small" role="status">
          {props.count(rows.length ? range : null)}
        </p>
      </header>
      {props.children}
      <ol id="rows">{shown.map((row) => props.draw(row))}</ol>
      <div id="pager" hidden={pages === 1}>
        <span id="page" class="muted small">
          Page {withCommas(page)} of {withCommas(pages)}
        </span>
        <Button id="previous-page" isOff={page === 1} onPress={() => turn(-1)}>
          Previous
        </Button>
        <Button id="next-page" isOff={page === pages} onPress={() => turn(1)}>
          Next
        </Button>
      </div>
    </section>
  );
}

interface ChoiceProps {
  id: string;
  label: string;
  /** Each value's words. A value that is not among them shows as the first. */
  options: Record<string, string>;
  value: string;
  onChoose: (value: string) => void;
}

/** A menu among a list's `.controls`, such as its order. */
export function Choice({ id, label, options, value, onChoose }: ChoiceProps) {
  const shown = Object.hasOwn(options, value) ? value : Object.keys(options)[0];
  return (
    <select id={id} class="control" aria-label={label} value={shown} onChange={(e) => onChoose(e.currentTarget.value)}>
      {Object.entries(options).map(([each, words]) => (
        <option value={each}>{words}</option>
      ))}
    </select>
  );
}
