// The list of disagreements, each of which opens on the subject and on what each side said. The address holds the
// filter and the open one: #criterion=KEY&judge=LEVEL&people=LEVEL&subject=ID&on=KEY
import type { AgreementCriterion, AgreementPage, Case, CriterionLabel, Opinion, ShownSubject } from "../records";
import { filterKey } from "../shared/address";
import { CaseList, CaseName, useCaseAddress } from "../shared/cases";
import { Fold } from "../shared/components";
import { type Load, useLoaded } from "../shared/data";
import { type Filter, FilterChips, chosenFilters, filtered } from "../shared/filter";
import { plain, plural, withCommas } from "../shared/format";
import { Choice } from "../shared/list";
import { BesideSubject, OpinionCard } from "../shared/reasons";
import { inUnits } from "../shared/units";
import { type ViewerLink, useViewerLink } from "../shared/viewer";
import type { Quote } from "../shared/viewer/evidence";
import { LeftOut } from "../shared/viewer/long-list";

const PAGE_SIZE = 12;

export const addressOf = (filters: Record<string, string>) => `#${new URLSearchParams(filters)}`;

/** A level as it is. On a scale with no levels, an answer is a score, which is turned back into the scale's number. */
export function answerIn({ HasLevels, Label }: AgreementCriterion, answer: string | number): string {
  if (typeof answer === "string") return answer;
  if (HasLevels) return String(answer);
  return Label.Units ? plain(Number(inUnits(Label.Units).value(answer, 4))) : inUnits().value(answer);
}

function filtersOf({ Leaves }: AgreementPage): Filter<Case>[] {
  const levels = new Set(Leaves.flatMap((leaf) => (leaf.HasLevels && leaf.Figures.Confusion?.Labels) || []));
  const by = (field: "Key" | "Judge" | "People", kind: string, value: string, label: string): Filter<Case> => ({
    kind,
    value,
    label,
    group: kind,
    test: (row) => String(row.Disagreement[field]) === value,
  });
  return [
    ...Leaves.map((leaf) => by("Key", "criterion", leaf.Key ?? "", leaf.Label.Name)),
    ...[...levels].map((level) => by("Judge", "judge", level, `Judge: ${level}`)),
    ...[...levels].map((level) => by("People", "people", level, `People: ${level}`)),
  ];
}

/** How many meet the filters in the runs, which may be more than the page holds. */
function countInRuns(page: AgreementPage, filters: Filter<Case>[]): number {
  const allows = (kind: string, value: string | null | undefined) =>
    filters.every((each) => each.kind !== kind) || filters.some((each) => each.kind === kind && each.value === value);
  const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
  function countOn({ Disagreements, Figures }: AgreementCriterion): number {
    if (filters.every((each) => each.kind === "criterion")) return Disagreements ?? 0;
    const { Labels = [], Counts = [] } = Figures.Confusion ?? {};
    const isWanted = (row: number, column: number) =>
      row !== column && allows("judge", Labels[row]) && allows("people", Labels[column]);
    return sum(Counts.flatMap((counts, row) => counts.filter((_, column) => isWanted(row, column))));
  }
  if (!filters.length) return page.DisagreementCount;
  return sum(page.Leaves.filter((leaf) => allows("criterion", leaf.Key)).map(countOn));
}

export function Disagreements({ page }: { page: AgreementPage }) {
  const address = useCaseAddress({}, { subject: "", on: "" }, ["criterion", "judge", "people"]);
  const { view, select } = address;

  const leaves = new Map(page.Leaves.map((leaf) => [leaf.Key, leaf]));
  const filters = chosenFilters(filtersOf(page), view.filters);
  const key = filters.find((each) => each.kind === "criterion")?.value;
  const rows = filtered(page.Cases, filters).filter((row) => leaves.has(row.Disagreement.Key));
  const total = Math.max(rows.length, countInRuns(page, filters));
  const addressed = rows.find(
    ({ Disagreement: each }) => each.SubjectID === view.subject && each.Key === (view.on || key),
  );
  const leafOf = (row: Case) => leaves.get(row.Disagreement.Key) as AgreementCriterion;

  const lacks = [
    key != null && !leaves.has(key) && `This page has no criterion with the key ${key}.`,
    view.subject && !addressed && `This page lists no such disagreement on ${view.subject}.`,
    rows.length < total &&
      `The page holds ${withCommas(rows.length)} of these ${withCommas(total)}: it keeps the worst of each criterion. ` +
        "Its figures cover them all.",
    ...page.Notes,
  ];
  const options = Object.fromEntries([
    ["", `All criteria (${withCommas(page.DisagreementCount)})`],
    ...page.Leaves.map((leaf) => [
      filterKey("criterion", leaf.Key ?? ""),
      `${leaf.Label.Name} (${withCommas(leaf.Disagreements ?? 0)})`,
    ]),
  ]);
  return (
    <CaseList
      id="disagreements"
      title="Disagreements"
      {...{ address, rows, addressed, lacks }}
      pageSize={PAGE_SIZE}
      fieldsOf={({ Disagreement: { SubjectID, Key } }) => ({ subject: SubjectID, on: Key === key ? "" : Key })}
      line={(row) => <CaseLine row={row} leaf={leafOf(row)} />}
      body={(row) => <CaseBody row={row} leaf={leafOf(row)} />}
      count={() => plural(total, "disagreement") + (total > 1 ? ", worst first" : "")}
    >
      <Method page={page} />
      <div class="controls">
        <Choice
          id="filter"
          label="Criterion"
          options={options}
          value={key == null ? "" : filterKey("criterion", key)}
          onChoose={(chosen) => select({ filters: chosen ? [chosen] : [] })}
        />
        {filters.some((each) => each.kind !== "criterion") && (
          <FilterChips filters={filters} onChange={(changes) => select({ filters: changes.filters })} />
        )}
      </div>
    </CaseList>
  );
}

function Method({ page }: { page: AgreementPage }) {
  const gap =
    page.Agreement.Judge == null
      ? "runs from the lowest rating to the highest"
      : "is how far the judge's answer lies above or below people's middle ratings";
  return (
    <p class="method">
      The <b>gap</b> {gap}, on the criterion's scale if that has numbers, or else on one of 0 to 1. On a scale with no
      levels, answers differ if they are {plain(100 * page.Limits.LeastGap)}% of it apart.
      {page.Agreement.Judge != null && " Where the raters split and the judge is among them, it is not wrong."} The
      page's address keeps the filter and the open subject, so you can send it on with the file.
    </p>
  );
}

interface CaseProps {
  row: Case;
  leaf: AgreementCriterion;
}

function CaseLine({ row, leaf }: CaseProps) {
  const { SubjectID, Judge, PeopleAnswers, JudgeIsBetween, Gap } = row.Disagreement;
  const { distance, difference } = inUnits(leaf.Label.Units);
  const people = PeopleAnswers.map((each) => answerIn(leaf, each)).join(", ");
  const gap = Gap == null ? "N/A" : `gap ${(Judge == null ? distance : difference)(Gap, 2)}`;
  return (
    <>
      <CaseName name={SubjectID} excerpt={row.Excerpt} />
      <span class="criterion one-line">{leaf.Label.Name}</span>
      <span class="chips">
        {Judge != null && <SideChip isJudge text={`Judge: ${answerIn(leaf, Judge)}`} />}
        <SideChip text={`People: ${people}`} />
      </span>
      <span class="distance muted">{JudgeIsBetween ? "raters split" : gap}</span>
    </>
  );
}

const sideOf = (isJudge = false) => (isJudge ? "by-judge" : "by-people");

export function SideChip({ text, isJudge }: { text: string; isJudge?: boolean }) {
  return (
    <span class={`chip ${sideOf(isJudge)}`} title={text}>
      {text}
    </span>
  );
}

type Quoting = Opinion & { quotes: Quote[] };

async function loadCase(load: Load, row: Case) {
  const subject = row.Subject && (await load<ShownSubject>(row.Subject));
  const opinions = (await load<Opinion[]>(row.Opinions)).map((opinion): Quoting => {
    // The viewer colours a mark by its merit, which here tells the judge's (0) from people's (1).
    const [label, merit] = [`${opinion.Rater}: ${opinion.Answer}`, opinion.IsJudge ? 0 : 1];
    return { ...opinion, quotes: opinion.Evidence.map((evidence) => ({ evidence, label, merit })) };
  });
  return { subject, opinions, quotes: opinions.flatMap((opinion) => opinion.quotes) };
}

function CaseBody({ row, leaf }: CaseProps) {
  const link = useViewerLink();
  const loaded = useLoaded((load) => loadCase(load, row), row);
  if (!loaded) return null;
  const { subject, opinions, quotes } = loaded;
  return (
    <BesideSubject
      label="What each side said"
      lacking="No run holds this subject's text."
      {...{ subject, quotes, link }}
    >
      <Wording label={leaf.Label} />
      <Side title="The judge" opinions={opinions.filter((each) => each.IsJudge)} link={link} />
      <Side title="People" opinions={opinions.filter((each) => !each.IsJudge)} link={link} />
      <LeftOut count={row.Disagreement.OpinionsLeftOut} noun="more rating" />
    </BesideSubject>
  );
}

function Wording({ label: { Name, Description, Anchors } }: { label: CriterionLabel }) {
  return (
    <>
      <p class="text">
        <b>{Name}</b>
        {Description && `\n${Description}`}
      </p>
      {Anchors.length > 0 && (
        <Fold class="anchors" summary="What the levels mean">
          {Anchors.map(([level, meaning]) => (
            <p class="text">
              <b>{level}: </b>
              {meaning}
            </p>
          ))}
        </Fold>
      )}
    </>
  );
}

/** Highest first. Raters who gave one answer and no reason share a card. */
function Side({ title, opinions, link }: { title: string; opinions: Quoting[]; link: ViewerLink }) {
  if (!opinions.length) return null;
  const inOrder = opinions.toSorted((one, other) => (other.Score ?? -1) - (one.Score ?? -1));
  const isExplained = (opinion: Quoting) => Boolean(opinion.Rationale) || opinion.quotes.length > 0;
  const silent = Map.groupBy(
    inOrder.filter((each) => !isExplained(each)),
    (each) => each.Answer,
  );
  const together = [...silent.values()].map((alike) => ({
    ...(alike[0] as Quoting),
    Rater: alike.map((each) => each.Rater).join(", "),
  }));
  return (
    <>
      <h3>{title}</h3>
      {[...inOrder.filter(isExplained), ...together].map(({ Rater, IsJudge, Answer, Rationale, quotes }) => (
        <OpinionCard
          title={Rater}
          tone={sideOf(IsJudge)}
          chip={<SideChip text={Answer} isJudge={IsJudge} />}
          rationale={Rationale}
          quotes={quotes}
          link={link}
        />
      ))}
    </>
  );
}
