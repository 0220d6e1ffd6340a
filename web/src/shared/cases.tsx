// A list whose rows open in place. Several may be open, and the address names the last that was opened.
import "./cases.css";

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Address, type View, useAddress } from "./address";
import { Fold, Notice, goTo } from "./components";
import { List, type ListProps, goToList, pageOfIndex } from "./list";

/** An address with no field, such as `#criteria`, names a section and not the list. */
function goToAddressed() {
  if (!location.hash.includes("=")) return;
  const open = document.querySelector<HTMLElement>(".case.addressed > summary");
  if (open) goTo(open);
  else goToList();
}

interface CaseAddress<Field extends string> extends Address<Field | "page"> {
  /** Closes the addressed row, and goes to the first page unless the changes name another. */
  select(changes: Partial<View<Field | "page">>, how?: "replace" | "typing"): Promise<void>;
}

/** `closed` has the fields that name the open row, and `defaults` the others. A link to a view leads to the list. */
export function useCaseAddress<Field extends string, Open extends string>(
  defaults: Record<Field, string>,
  closed: Record<Open, "">,
  filterKinds: string[] = [],
): CaseAddress<Field | Open> {
  const fields = { ...defaults, ...closed, page: "1" } as Record<Field | Open | "page", string>;
  const address = useAddress(fields, filterKinds, goToAddressed);
  useLayoutEffect(() => {
    // A link to the address that is already open changes nothing, so the browser would stay where it is.
    const onClick = ({ target }: Event) => (target as Element).closest("a")?.hash === location.hash && goToAddressed();
    addEventListener("click", onClick);
    return () => removeEventListener("click", onClick);
  }, []);
  return { ...address, select: (changes, how) => address.change({ ...closed, page: "1", ...changes }, how) };
}

interface Props<Row, Field extends string> extends Omit<ListProps<Row>, "draw" | "page" | "onPage"> {
  address: CaseAddress<Field>;
  /** The row that the address names. */
  addressed: Row | undefined;
  /** The fields that name a row. */
  fieldsOf: (row: Row) => Partial<View<NoInfer<Field> | "page">>;
  line: (row: Row) => ComponentChildren;
  body: (row: Row) => ComponentChildren;
  /** What the page lacks. Those that are not text are left out. */
  lacks?: (string | false | undefined)[];
}

export function CaseList<Row, Field extends string>(props: Props<Row, Field>) {
  const { address, addressed, fieldsOf, line, body, lacks = [], children, ...list } = props;
  const index = addressed ? list.rows.indexOf(addressed) : -1;
  const page = index < 0 ? address.view.page : pageOfIndex(index, list.pageSize);
  const onPage = (number: string) => ({ page: number }) as Partial<View<Field | "page">>;
  const draw = (row: Row) => (
    <li key={row}>
      <Case
        line={line(row)}
        isAddressed={row === addressed}
        onAddress={(isOpen) => address.select(isOpen ? fieldsOf(row) : onPage(page), "replace")}
      >
        {body(row)}
      </Case>
    </li>
  );
  return (
    <List {...list} draw={draw} page={page} onPage={(next) => address.select(onPage(next))}>
      {children}
      <div id="lacks">{lacks.map((lack) => lack && <Notice>{lack}</Notice>)}</div>
    </List>
  );
}

interface CaseProps {
  line: ComponentChildren;
  isAddressed: boolean;
  onAddress: (isOpen: boolean) => void;
  children: ComponentChildren;
}

function Case({ line, isAddressed, onAddress, children }: CaseProps) {
  const [isOpen, setOpen] = useState(false);
  function toggled(isNowOpen: boolean) {
    setOpen(isNowOpen);
    if (isNowOpen !== isAddressed) onAddress(isNowOpen);
  }
  return (
    <Fold
      class={isAddressed ? "case addressed" : "case"}
      open={isOpen || isAddressed}
      onToggle={toggled}
      summary={line}
    >
      {children}
    </Fold>
  );
}

/** The start of a row's line. */
export function CaseName({ name, excerpt }: { name: ComponentChildren; excerpt: ComponentChildren }) {
  return (
    <span class="what">
      <b class="one-line">{name}</b>
      {excerpt && <span class="one-line muted small">{excerpt}</span>}
    </span>
  );
}
