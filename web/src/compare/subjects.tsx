// The list of subjects, each of which opens on both runs. The address holds the view: #show=KEY&q=WORDS&subject=ID
import { useLayoutEffect, useState } from "preact/hooks";
import type { ComparedSide, ComparedSubject, ComparisonPage, SubjectSelection } from "../records";
import { filterKey, useAddress } from "../shared/address";
import { Chip, Fold, Notice, goTo } from "../shared/components";
import { places, plural, withCommas } from "../shared/format";
import { List, goToList, pageOfIndex } from "../shared/list";
import { Hits, SearchBox, haystackOf, searched, termsOf } from "../shared/search";
import { signed } from "../shared/units";
import { BeforeAndAfter, MoveChip } from "./before-and-after";

const DEFAULTS = { show: "all", q: "", subject: "", page: "1" };

/** The address of a selection. */
export const addressOf = (key: string) => `#${filterKey("show", key)}`;

const haystacksOf = (row: ComparedSubject) => [haystackOf([["", row.Excerpt]])];

function goToAddressed() {
  const open = document.querySelector<HTMLElement>(".compared.addressed > summary");
  if (open) goTo(open);
  else goToList();
}

export function Subjects({ page }: { page: ComparisonPage }) {
  const { view, change } = useAddress(DEFAULTS, [], () => location.hash.length > 1 && goToAddressed());
  useLayoutEffect(() => {
    // A link to the address that is already open changes nothing, so the browser would stay where it is.
    const onClick = ({ target }: Event) => (target as Element).closest("a")?.hash === location.hash && goToAddressed();
    addEventListener("click", onClick);
    return () => removeEventListener("click", onClick);
  }, []);

  const selection = page.Selections.find((each) => each.Key === view.show);
  const held = selection?.Held.flatMap((place) => page.Subjects[place] ?? []) ?? [];
  const terms = termsOf(view.q);
  const rows = searched(held, view.q, (row) => row.ID, haystacksOf);
  const addressed = rows.find((row) => row.ID === view.subject);
  const number = addressed ? pageOfIndex(rows.indexOf(addressed)) : view.page;

  function draw(row: ComparedSubject) {
    const onToggle = (isOpen: boolean) =>
      isOpen !== (row === addressed) && change({ subject: isOpen ? row.ID : "", page: number }, "replace");
    return (
      <li key={row}>
        <SubjectFold page={page} row={row} terms={terms} isAddressed={row === addressed} onToggle={onToggle} />
      </li>
    );
  }

  const lacks = [
    !selection && `This page has no subjects under ${view.show}.`,
    view.subject && !addressed && `This list has no subject ${view.subject}.`,
    selection &&
      held.length < selection.Count &&
      `The page holds ${withCommas(held.length)} of these ${withCommas(selection.Count)} subjects` +
        `${terms.length ? ", and searches only those" : ""}. Its figures cover them all.`,
    ...page.Lacks,
  ];
  return (
    <List
      id="subjects"
      title="Subjects"
      rows={rows}
      draw={draw}
      page={number}
      onPage={(next) => change({ subject: "", page: next })}
      count={(range) => (range ? `${range}${terms.length ? "" : ", losses first"}` : "None")}
    >
      <div class="controls">
        <SelectionMenu page={page} chosen={selection} onChoose={(show) => change({ show, subject: "", page: "1" })} />
        <SearchBox
          query={view.q}
          hint="Search ids and first words"
          onInput={(q) => change({ q, subject: "", page: "1" }, "typing")}
        />
      </div>
      <div id="lacks">{lacks.map((lack) => lack && <Notice>{lack}</Notice>)}</div>
      {page.Unchanged > 0 && (
        <p id="unchanged" class="muted small">
          Not listed: {plural(page.Unchanged, "subject")} with the same scores in both runs.
        </p>
      )}
    </List>
  );
}

function SelectionMenu(props: { page: ComparisonPage; chosen?: SubjectSelection; onChoose: (key: string) => void }) {
  const groups = Map.groupBy(props.page.Selections, (each) => each.Heading);
  return (
    <select
      id="show"
      class="control"
      aria-label="Which subjects"
      value={props.chosen?.Key ?? ""}
      onChange={(event) => props.onChoose(event.currentTarget.value)}
    >
      {[...groups].map(([heading, selections]) => (
        <optgroup label={heading}>
          {selections.map(({ Key, Label, Count }) => (
            <option value={Key}>{`${Label} (${withCommas(Count)})`}</option>
          ))}
        </optgroup>
      ))}
    </select>
  );
}

interface FoldProps {
  page: ComparisonPage;
  row: ComparedSubject;
  terms: string[];
  isAddressed: boolean;
  onToggle: (isOpen: boolean) => void;
}

/** Several may be open, and the address names the last that was opened. */
function SubjectFold({ page, row, terms, isAddressed, onToggle }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  function toggled(isNowOpen: boolean) {
    setOpen(isNowOpen);
    onToggle(isNowOpen);
  }
  return (
    <Fold
      class={isAddressed ? "compared addressed" : "compared"}
      open={isOpen || isAddressed}
      onToggle={toggled}
      summary={<SubjectLine row={row} terms={terms} />}
    >
      <BeforeAndAfter row={row} uncompared={page.Uncompared} />
    </Fold>
  );
}

const scoreOf = ({ Score, State }: ComparedSide) => (Score == null ? State : places(Score));

function SubjectLine({ row, terms }: { row: ComparedSubject; terms: string[] }) {
  const { Difference: difference, FirstMoves: moves } = row;
  return (
    <>
      <span class="what">
        <b class="one-line">
          <Hits text={row.ID} terms={terms} />
        </b>
        <span class="one-line muted small">
          <Hits text={row.Excerpt ?? ""} terms={terms} />
        </span>
      </span>
      <span class="chips">
        {row.StoppedPassing && <span class="chip bad strong">Stopped passing</span>}
        {row.StartedPassing && <span class="chip good strong">Started passing</span>}
        {row.FailsANewGate && <span class="chip bad strong">New gate failure</span>}
        {difference == null && <Chip tone="warn">Not paired</Chip>}
        {moves.map((move) => (
          <MoveChip move={move}>{move.Name}</MoveChip>
        ))}
        {row.MoveCount > moves.length && <span class="muted small">and {row.MoveCount - moves.length} more</span>}
      </span>
      <span class="scores">
        <span class="muted">{row.Sides.map(scoreOf).join(" → ")}</span>
        {difference != null && (
          <b class={`toned ${difference < 0 ? "bad" : difference > 0 ? "good" : "neutral"}`}>
            {signed(places(difference))}
          </b>
        )}
      </span>
    </>
  );
}
