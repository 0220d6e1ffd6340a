// The pairs behind the figures, each of which opens on both answers and the reasons. The address holds the selection
// and the open pair: #system=NAME&against=NAME&result=won&criterion=KEY&orders=disagree&pair=NUMBER
import type { PairReason, RankPage, RankedPair, Ranking, ShownSubject } from "../records";
import { CaseList, CaseName, useCaseAddress } from "../shared/cases";
import { Chip, Notice } from "../shared/components";
import { type Load, useLoaded } from "../shared/data";
import { places, plural, withCommas } from "../shared/format";
import { Choice } from "../shared/list";
import { Pair, type PairCriterion, type Side, type SideIndex } from "../shared/pair";

const PAGE_SIZE = 12;
const EVERY_PAIR = { system: "", against: "", result: "", criterion: "", orders: "" };
const SHARES: Record<string, number> = { won: 1, tied: 0.5, lost: 0 };

type Selection = typeof EVERY_PAIR;

export const addressOf = (selection: Partial<Selection>) =>
  `#${new URLSearchParams(Object.entries(selection).filter(([, value]) => value))}`;

const shareIn = (pair: RankedPair, key: string) =>
  !key ? pair.Share : Object.hasOwn(pair.Criteria, key) ? pair.Criteria[key] : undefined;

/** `share` is that of `A`. A result is that of the chosen system. */
function isSelected({ system, against, result }: Selection, { A, B }: { A: string; B: string }, share: number) {
  const takesPart = (name: string) => !name || name === A || name === B;
  return takesPart(system) && takesPart(against) && (!result || SHARES[result] === (system === B ? 1 - share : share));
}

function selected(pairs: RankedPair[], selection: Selection): RankedPair[] {
  return pairs.filter((pair) => {
    const share = shareIn(pair, selection.criterion);
    return share != null && isSelected(selection, pair, share) && (!selection.orders || pair.OrdersAgree === false);
  });
}

/** How many are selected in the source, which may be more than the page holds. Null if no figure says. */
function countInSource({ Matchups, OrdersDisagree }: Ranking, selection: Selection): number | null {
  const { system, against, result, criterion, orders } = selection;
  if (criterion) return null;
  if (orders) return system || against || result ? null : OrdersDisagree;
  const count = (matchup: Ranking["Matchups"][number]) =>
    [matchup.Losses, matchup.Ties, matchup.Wins].filter((_, halves) => isSelected(selection, matchup, halves / 2));
  return Matchups.flatMap(count).reduce((total, each) => total + each, 0);
}

export function Pairs({ page }: { page: RankPage }) {
  const address = useCaseAddress(EVERY_PAIR, { pair: "" });
  const { view } = address;

  // With no system, only a tie is a result, since nobody is said to have won or lost.
  const selection = { ...view, result: view.system || view.result === "tied" ? view.result : "" };
  const rows = selected(page.Pairs, selection);
  const isWhole = page.Pairs.length === page.Ranking.Pairs;
  const total = isWhole ? rows.length : countInSource(page.Ranking, selection);
  const addressed = page.Pairs[Number(view.pair) - 1];
  const held = total == null ? [page.Pairs.length, page.Ranking.Pairs] : [rows.length, total];
  const [kept = "", all = ""] = held.map(withCommas);
  return (
    <CaseList
      id="pairs"
      title="Pairs"
      {...{ address, rows, addressed }}
      pageSize={PAGE_SIZE}
      fieldsOf={(pair) => ({ pair: String(page.Pairs.indexOf(pair) + 1) })}
      line={(pair) => <PairLine {...{ page, pair, selection }} />}
      body={(pair) => <PairBody {...{ page, pair, selection }} />}
      count={() => (total == null ? `${plural(rows.length, "pair")} on this page` : plural(total, "pair"))}
    >
      <Controls page={page} selection={selection} onChange={address.select} />
      {kept !== all && (
        <Notice id="left-out">
          The page holds {kept} of {total == null ? "all" : "these"} {all} pairs. Its figures cover them all.
        </Notice>
      )}
      {page.Notes.map((note) => (
        <Notice>{note}</Notice>
      ))}
    </CaseList>
  );
}

interface ControlsProps {
  page: RankPage;
  selection: Selection;
  onChange: (changes: Partial<Selection>) => void;
}

function Controls({ page: { Ranking: ranking, Labels }, selection, onChange }: ControlsProps) {
  const { system, against } = selection;
  const names = ranking.Systems.map((each) => each.Name);
  // The values are prefixed, because an object would put a name such as "7" before the first option.
  const menu = (field: keyof Selection, label: string, any: string, options: string[][]) => (
    <Choice
      id={field}
      label={label}
      options={Object.fromEntries([["", any], ...options].map(([value, words = ""]) => [`=${value}`, words]))}
      value={`=${selection[field]}`}
      onChoose={(value) => {
        const chosen = value.slice(1);
        onChange(field === "system" && chosen === against ? { system: chosen, against: "" } : { [field]: chosen });
      }}
    />
  );
  const results = (system ? Object.keys(SHARES) : ["tied"]).map((each) => [each, each]);
  const others = names.filter((name) => name !== system).map((name) => [name, `against ${name}`]);
  const criteria = ranking.Criteria.map(({ Key }) => [Key, `on ${Labels[Key]?.Name ?? Key}`]);
  const systems = names.map((name) => [name, name]);
  return (
    <div class="controls">
      {menu("system", "System", "Any system", systems)}
      {menu("result", "Result", "any result", results)}
      {menu("against", "Opponent", "against any", others)}
      {criteria.length > 0 && menu("criterion", "Criterion", "overall", criteria)}
      {ranking.Consistency != null && menu("orders", "Orders", "any orders", [["disagree", "orders disagree"]])}
    </div>
  );
}

interface PairProps {
  page: RankPage;
  pair: RankedPair;
  selection: Selection;
}

function resultOf({ A, B }: RankedPair, share: number): string {
  return share === 0.5 ? `${A} tied with ${B}` : share ? `${A} beat ${B}` : `${B} beat ${A}`;
}

function PairLine({ pair, selection: { criterion } }: PairProps) {
  const scores = !criterion && (pair.Share ? pair.Scores : pair.Scores?.toReversed());
  return (
    <>
      <CaseName name={pair.SubjectID} excerpt={pair.Excerpt} />
      <span class="chips">
        <span class="result">{resultOf(pair, shareIn(pair, criterion) ?? pair.Share)}</span>
        {scores && <span class="muted small">{scores.map((each) => places(each)).join(" to ")}</span>}
        {pair.OrdersAgree === false && <Chip tone="warn">Orders disagree</Chip>}
      </span>
    </>
  );
}

async function loadPair(load: Load, pair: RankedPair) {
  const answers = await Promise.all(pair.Answers.map((place) => place && load<ShownSubject>(place)));
  return { answers, reasons: pair.Reasons ? await load<PairReason[]>(pair.Reasons) : [] };
}

function PairBody({ page, pair, selection: { criterion } }: PairProps) {
  const loaded = useLoaded((load) => loadPair(load, pair), pair);
  if (!loaded) return null;
  const side = (index: SideIndex): Side => {
    const [score, length] = [pair.Scores?.[index], pair.Lengths?.[index]];
    return {
      title: index ? pair.B : pair.A,
      subject: loaded.answers[index] ?? null,
      lacking: `The page lacks this answer.${page.Ranking.Source === "Votes" ? " Votes give it as TextA or TextB." : ""}`,
      chips: (
        <>
          {pair.Share === 1 - index && <Chip tone="good">Won</Chip>}
          {score != null && <Chip>{`Score ${places(score)}`}</Chip>}
          {length != null && <Chip>{`Length ${withCommas(length)}`}</Chip>}
        </>
      ),
    };
  };
  const chosenFirst = loaded.reasons.toSorted((one, other) => +(other.Key === criterion) - +(one.Key === criterion));
  return <Pair sides={[side(0), side(1)]} criteria={chosenFirst.map((each) => criterionOf(page, pair, each))} />;
}

function criterionOf({ Labels }: RankPage, pair: RankedPair, { Key, Opinions }: PairReason): PairCriterion {
  const label = Key != null && Object.hasOwn(Labels, Key) ? Labels[Key] : undefined;
  const share = shareIn(pair, Key ?? "");
  return {
    name: label?.Name ?? Key ?? "Overall",
    description: label?.Description,
    chips: <Chip>{share == null ? "No result" : resultOf(pair, share)}</Chip>,
    reasons: Opinions.map(({ Title, Side, Answer, Rationale, Evidence }) => ({
      title: Title,
      side: Side ?? undefined,
      chips: <Chip>{Answer}</Chip>,
      rationale: Rationale,
      evidence: ([0, 1] as const).flatMap((side) => Evidence[side].map((evidence) => ({ evidence, side }))),
    })),
  };
}
