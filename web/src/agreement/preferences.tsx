// Agreement on preferences: the answer, the figures, and each disagreement with its two answers side by side. The
// address holds the filter and the open pair: #criterion=KEY&pair=NUMBER
import "./agreement.css";

import type { ChoiceFigures, ChoiceReason, PairCase, PreferenceAgreementPage, ShownSubject } from "../records";
import { Headline, PageHeader, Warnings } from "../shared/answer";
import { CaseList, CaseName, useCaseAddress } from "../shared/cases";
import { Card, Table } from "../shared/components";
import { useLoaded } from "../shared/data";
import { type Estimate as Estimated, percent, plural, withCommas } from "../shared/format";
import { Choice } from "../shared/list";
import { Pair, type Reason, type Side, type SideIndex } from "../shared/pair";
import { SideChip } from "./disagreements";
import { Cell, Estimate, KAPPAS, Row, figure } from "./figures";

const PAGE_SIZE = 12;
const ROWS_SHOWN = 12;

type Props = { page: PreferenceAgreementPage };

const nameOf = (page: PreferenceAgreementPage, key: string | null) =>
  page.Criteria.find(([each]) => each === key)?.[1] ?? "Overall";

export function PreferenceAgreementView({ page }: Props) {
  const { Pairs, Raters } = page.Agreement;
  return (
    <main class="analysis agreement-page">
      <PageHeader
        name="Agreement on preferences"
        facts={[page.Title, plural(Pairs, "pair"), Raters.length > 0 && plural(Raters.length, "rater")]}
      />

      <Answer page={page} />
      <Criteria page={page} />
      <Disagreements page={page} />
    </main>
  );
}

function Answer({ page }: Props) {
  const [words, tone] = page.Answer;
  const { Judge: judge, People: people } = page.Agreement.Overall;
  const shares = [
    ["The judge agrees with people's majority", judge?.Accuracy],
    ["One person agrees with another", people?.Agreement],
    ["A constant judge, which reads nothing", judge?.ConstantAccuracy],
  ] as const;
  return (
    <section id="answer" class={`card answer of-preferences ${tone}`}>
      <div>
        <Headline question={page.Question} answer={words} />
        {judge && (
          <p>
            On the {plural(judge.Pairs, "pair")} with a result from both, the judge gave{" "}
            {plural(judge.JudgeTies, "tie")} and people gave {withCommas(judge.PeopleTies)}.
          </p>
        )}
        {page.LeftOut.length > 0 && <p class="muted small">Left out, and never a tie: {page.LeftOut.join(", ")}.</p>}
      </div>
      <dl>
        {shares.map(
          ([label, share]) =>
            share && (
              <div class="neutral">
                <dt>{label}</dt>
                <dd>
                  <b>{percent(share.Value)}</b>
                  <span class="muted small">{`${percent(share.Low ?? 0)} to ${percent(share.High ?? 1)}`}</span>
                </dd>
              </div>
            ),
        )}
      </dl>
      <Warnings warnings={page.Agreement.Warnings} />
    </section>
  );
}

/** Each column's name, its figure, and whether that is a kappa. */
function cellsOf(
  hasJudge: boolean,
  { Judge, People }: ChoiceFigures,
): [string, Estimated | null | undefined, boolean][] {
  if (!hasJudge) {
    return [
      ["Agreement", People?.Agreement, false],
      ["Kappa", People?.Kappa, true],
    ];
  }
  return [
    ["Accuracy", Judge?.Accuracy, false],
    ["Without ties", Judge?.AccuracyWithoutTies, false],
    ["Kappa", Judge?.Kappa, true],
    ["People's kappa", People?.Kappa, true],
  ];
}

function Criteria({ page }: Props) {
  const { Judge, Overall, Criteria: byKey } = page.Agreement;
  const { GoodKappa, FairKappa, GoodAlpha, FairAlpha } = page.Limits;
  const hasJudge = Judge != null;
  const rows = [["Overall", Overall] as const, ...page.Criteria.map(([key, name]) => [name, byKey[key]] as const)];
  const factsOf = ({ Judge: judge, People, JudgeFailed, NoMajority, Blank }: ChoiceFigures) => [
    plural((hasJudge ? judge : People)?.Pairs ?? 0, "pair"),
    judge && `constant ${percent(judge.ConstantAccuracy.Value)}`,
    JudgeFailed > 0 && `${withCommas(JudgeFailed)} failed`,
    NoMajority > 0 && `${withCommas(NoMajority)} split`,
    Blank > 0 && `${withCommas(Blank)} blank`,
  ];
  const headers = ["Criterion", "Verdict", ...cellsOf(hasJudge, Overall).map(([name]) => name)];
  return (
    <Card id="criteria" class={hasJudge ? "of-preferences" : "of-choosers"} title="Criteria" note="With 95% intervals">
      <Table headers={headers} shown={ROWS_SHOWN}>
        {rows.map(
          ([name, figures]) =>
            figures && (
              <Row name={name} facts={factsOf(figures)} verdict={page.VerdictWords[figures.Verdict]}>
                {cellsOf(hasJudge, figures).map(([column, found, isKappa]) => (
                  <Cell name={column} isWide>
                    {found ? (
                      <Estimate
                        value={found.Value}
                        bounds={found}
                        domain={isKappa ? KAPPAS : [0, 1]}
                        show={isKappa ? figure : percent}
                      />
                    ) : (
                      "–"
                    )}
                  </Cell>
                ))}
              </Row>
            ),
        )}
      </Table>
      <p class="method">
        {hasJudge
          ? "Accuracy is how often the judge's result is that of more than half of the people. Without ties, it " +
            "leaves out the pairs on which either gave a tie. Kappa is 1 for full agreement and 0 for chance, which " +
            `is what a constant judge gets. Good takes ${GoodKappa}, with an interval that stays above ${FairKappa}. `
          : `Agreement is how often one person's choice is another's. Good takes a kappa of ${GoodAlpha}, and fair ${FairAlpha}. `}
        Intervals count related pairs, such as those of one question, once.
      </p>
    </Card>
  );
}

function Disagreements({ page }: Props) {
  const address = useCaseAddress({ criterion: "" }, { pair: "" });
  const { view, select } = address;
  const differingOn = (key: string) =>
    page.Cases.filter((each) => !key || each.Disagreement.Differences.some(({ Key }) => Key === key));
  const rows = differingOn(view.criterion);
  const addressed = rows.find((row) => row === page.Cases[Number(view.pair) - 1]);
  const options = [["", "Overall or any criterion"], ...page.Criteria].map(([key = "", name]) => [
    key,
    `${name} (${withCommas(differingOn(key).length)})`,
  ]);
  return (
    <CaseList
      id="disagreements"
      title="Disagreements"
      {...{ address, rows, addressed }}
      pageSize={PAGE_SIZE}
      lacks={page.Notes}
      fieldsOf={(row) => ({ pair: String(page.Cases.indexOf(row) + 1) })}
      line={(row) => <CaseLine page={page} row={row} chosenKey={view.criterion} />}
      body={(row) => <CaseBody page={page} row={row} />}
      count={() => plural(rows.length, "pair") + (rows.length > 1 ? ", worst first" : "")}
    >
      {page.Criteria.length > 0 && (
        <div class="controls">
          <Choice
            id="filter"
            label="Criterion"
            options={Object.fromEntries(options)}
            value={view.criterion}
            onChoose={(criterion) => select({ criterion })}
          />
        </div>
      )}
    </CaseList>
  );
}

type CaseProps = Props & { row: PairCase };
type Difference = PairCase["Disagreement"]["Differences"][number];

function Results({ difference: { Judge, Votes } }: { difference: Difference }) {
  const votes = Object.entries(Votes).map(([winner, count]) => (count > 1 ? `${winner} ×${count}` : winner));
  return (
    <>
      {Judge != null && <SideChip isJudge text={`Judge: ${Judge}`} />}
      <SideChip text={`People: ${votes.join(", ")}`} />
    </>
  );
}

function CaseLine({ page, row, chosenKey }: CaseProps & { chosenKey: string }) {
  const { SubjectID, Systems, Differences } = row.Disagreement;
  const shown = Differences.find((each) => each.Key === chosenKey) ?? Differences[0];
  if (!shown) return null;
  return (
    <>
      <CaseName name={`${SubjectID}: ${Systems.join(" or ")}`} excerpt={row.Excerpt} />
      <span class="criterion one-line">{nameOf(page, shown.Key)}</span>
      <span class="chips">
        <Results difference={shown} />
      </span>
      <span class="distance muted">{Differences.length > 1 && `and ${Differences.length - 1} more`}</span>
    </>
  );
}

function CaseBody({ page, row }: CaseProps) {
  const { Systems, Differences } = row.Disagreement;
  const loaded = useLoaded(async (load) => {
    const subjects = await Promise.all(row.Answers.map((place) => place && load<ShownSubject>(place)));
    return { subjects, said: await load<ChoiceReason[]>(row.Reasons) };
  }, row);
  if (!loaded) return null;

  const side = (index: SideIndex): Side => ({
    title: Systems[index],
    subject: loaded.subjects[index] ?? null,
    lacking: "No run holds this answer.",
  });
  const reasonOf = ({ Rater, IsJudge, Winner, First, Rationale, Evidence }: ChoiceReason, index: number): Reason => ({
    title: (Rater ?? `Vote ${index + 1}`) + (First == null ? "" : `, with ${First} as A`),
    chips: <SideChip isJudge={IsJudge} text={Winner ?? "No result"} />,
    rationale: Rationale,
    evidence: Evidence.map((evidence) => ({ evidence, side: evidence.System === Systems[1] ? 1 : 0, merit: 0 })),
  });
  // The judge's reasons are given by criterion, so they are shown wherever it differs overall. The overall result's
  // chips say all there is of it, unless someone commented.
  const criteria = [null, ...new Set(loaded.said.flatMap((each) => each.Key ?? []))].flatMap((key) => {
    const difference = Differences.find((each) => each.Key === key);
    if (!difference && Differences[0]?.Key !== null) return [];
    const said = loaded.said.filter((each) => each.Key === key && (key !== null || each.Rationale));
    const chips = difference && <Results difference={difference} />;
    const name = key === null ? "Overall" : (page.Criteria.find(([each]) => each === key)?.[1] ?? key);
    return [{ name, chips, reasons: said.map(reasonOf) }];
  });
  return <Pair sides={[side(0), side(1)]} criteria={criteria} />;
}
