// The list of subjects, each of which opens on both runs. The address holds the view: #show=KEY&q=WORDS&subject=ID
import type { ComparedSide, ComparedSubject, ComparisonPage, SubjectSelection } from "../records";
import { filterKey } from "../shared/address";
import { CaseList, CaseName, useCaseAddress } from "../shared/cases";
import { Chip } from "../shared/components";
import { places, plural, withCommas } from "../shared/format";
import { Hits, SearchBox, haystackOf, searched, termsOf } from "../shared/search";
import { signed } from "../shared/units";
import { BeforeAndAfter, MoveChip } from "./before-and-after";

/** The address of a selection. */
export const addressOf = (key: string) => `#${filterKey("show", key)}`;

const haystacksOf = (row: ComparedSubject) => [haystackOf([["", row.Excerpt]])];

export function Subjects({ page }: { page: ComparisonPage }) {
  const address = useCaseAddress({ show: "all", q: "" }, { subject: "" });
  const { view, select } = address;

  const selection = page.Selections.find((each) => each.Key === view.show);
  const held = selection?.Held.flatMap((place) => page.Subjects[place] ?? []) ?? [];
  const terms = termsOf(view.q);
  const rows = searched(held, view.q, (row) => row.ID, haystacksOf);
  const addressed = rows.find((row) => row.ID === view.subject);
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
    <CaseList
      id="subjects"
      title="Subjects"
      {...{ address, rows, addressed, lacks }}
      fieldsOf={(row) => ({ subject: row.ID })}
      line={(row) => <SubjectLine row={row} terms={terms} />}
      body={(row) => <BeforeAndAfter row={row} uncompared={page.Uncompared} />}
      count={(range) => (range ? `${range}${terms.length ? "" : ", losses first"}` : "None")}
    >
      <div class="controls">
        <SelectionMenu page={page} chosen={selection} onChoose={(show) => select({ show })} />
        <SearchBox query={view.q} hint="Search ids and first words" onInput={(q) => select({ q }, "typing")} />
      </div>
      {page.Unchanged > 0 && (
        <p id="unchanged" class="muted small">
          Not listed: {plural(page.Unchanged, "subject")} with the same scores in both runs.
        </p>
      )}
    </CaseList>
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

const scoreOf = ({ Score, State }: ComparedSide) => (Score == null ? State : places(Score));

function SubjectLine({ row, terms }: { row: ComparedSubject; terms: string[] }) {
  const { Difference: difference, FirstMoves: moves } = row;
  return (
    <>
      <CaseName name={<Hits text={row.ID} terms={terms} />} excerpt={<Hits text={row.Excerpt ?? ""} terms={terms} />} />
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
