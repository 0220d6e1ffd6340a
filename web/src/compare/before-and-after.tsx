// One subject in both runs, with the criteria that moved and each run's reasons.
import { useState } from "preact/hooks";
import type { ComparedCriterion, ComparedEvaluation, ComparedSide, ComparedSubject } from "../records";
import type { CriterionMove, ShownSubject } from "../records";
import { Chip, Notice } from "../shared/components";
import { type Load, useLoaded } from "../shared/data";
import { percent, places, plural, withCommas } from "../shared/format";
import { Choice } from "../shared/list";
import { Pair, type PairCriterion, type Reason, type Side, type SideIndex } from "../shared/pair";
import { LeftOut } from "../shared/viewer/long-list";

const TITLES = ["Base", "New"] as const;
const SIDES = [0, 1] as const;

/** One of a run's texts of the subject, with its evaluations. */
interface Text {
  subject: ShownSubject | null;
  evaluations: (ComparedEvaluation & { title: string })[];
}

async function loadText(load: Load, row: ComparedSubject, side: SideIndex, number: number): Promise<Text> {
  const { Subject: place, Evaluations: judged = [] } = row.Sides[side].Texts[number] ?? {};
  const evaluations = await Promise.all(judged.map((each) => load<ComparedEvaluation>(each)));
  function titleOf({ Rater }: ComparedEvaluation, index: number) {
    const isAmbiguous = evaluations.filter((each) => each.Rater === Rater).length > 1;
    return [TITLES[side], Rater, isAmbiguous && `evaluation ${index + 1}`].filter(Boolean).join(" · ");
  }
  return {
    subject: place ? await load<ShownSubject>(place) : null,
    evaluations: evaluations.map((each, index) => ({ ...each, title: titleOf(each, index) })),
  };
}

export function MoveChip({ move: { Gain }, children }: { move: CriterionMove; children: string }) {
  if (Gain == null) return <Chip tone="warn">{`± ${children}`}</Chip>;
  return <Chip tone={Gain < 0 ? "bad" : "good"}>{`${Gain < 0 ? "▼" : "▲"} ${children}`}</Chip>;
}

export function BeforeAndAfter({ row, uncompared }: { row: ComparedSubject; uncompared: string[] }) {
  const [numbers, setNumbers] = useState<[number, number]>([0, 0]);
  const [showsAll, setShowsAll] = useState(false);
  const loaded = useLoaded(
    (load) =>
      Promise.all([
        loadText(load, row, 0, numbers[0]),
        loadText(load, row, 1, numbers[1]),
        load<CriterionMove[]>(row.Moves),
      ]),
    numbers,
  );
  if (!loaded) return null;
  const [base, next, moves] = loaded;
  const texts = [base, next] as const;

  const answers = Map.groupBy(
    texts.flatMap((text) => text.evaluations.flatMap((each) => each.Criteria)),
    (each) => each.Key,
  );
  const moved = new Map(moves.map((move) => [move.Key, move]));
  const isNotable = (key: string) => moves.length === 0 || answers.get(key)?.some((each) => each.GateFailed);
  const unmoved = [...answers.keys()].filter((key) => !moved.has(key));
  const others = unmoved.filter((key) => !isNotable(key));
  const keys = [...moved.keys(), ...unmoved.filter(isNotable), ...(showsAll ? others : [])];

  function criterion(key: string): PairCriterion {
    const [answer, move] = [answers.get(key)?.at(-1), moved.get(key)];
    return {
      name: answer?.Name ?? move?.Name ?? key,
      description: answer?.Description,
      chips: [
        move && (
          <MoveChip move={move}>
            {move.Gain == null ? "Scored in one run" : move.Gain < 0 ? "Worse" : "Better"}
          </MoveChip>
        ),
        uncompared.includes(key) && <Chip tone="warn">In one rubric, so not compared</Chip>,
      ],
      reasons: SIDES.flatMap((side) => reasonsOn(key, texts[side], side)),
    };
  }

  const side = (index: SideIndex) =>
    sideOf(row.Sides[index], texts[index], index, numbers[index], (number) =>
      setNumbers(index ? [numbers[0], number] : [number, numbers[1]]),
    );
  return (
    <Pair sides={[side(0), side(1)]} criteria={keys.map(criterion)}>
      {others.length > 0 && (
        <button class="others" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {`${showsAll ? "Hide" : "Show"} ${withCommas(others.length)} other `}
          {others.length === 1 ? "criterion" : "criteria"}
        </button>
      )}
    </Pair>
  );
}

function sideOf(side: ComparedSide, text: Text, index: SideIndex, number: number, onText: (to: number) => void): Side {
  const { State, Score, Passes, FailedGates, Texts } = side;
  const count = Texts.reduce((total, each) => total + each.Evaluations.length, side.EvaluationsLeftOut);
  const verdict = Passes === 1 ? "Passes" : Passes ? `${percent(Passes)} pass` : "Does not pass";
  const cautions = text.evaluations.flatMap(({ title, Cautions }) =>
    Cautions.map((caution) => (text.evaluations.length > 1 ? `${title}: ${caution}` : caution)),
  );
  return {
    title: TITLES[index],
    subject: text.subject,
    lacking: State === "Missing" ? "This run has no evaluation of the subject." : "This run does not hold the text.",
    chips: [
      count > 1 && <span class="muted small">{plural(count, "evaluation")}</span>,
      FailedGates.map((name) => <Chip tone="bad">{`Gate failed: ${name}`}</Chip>),
      Passes != null && <Chip tone={Passes === 1 ? "good" : Passes ? "warn" : "bad"}>{verdict}</Chip>,
      Score == null ? <Chip tone="warn">{State}</Chip> : <b>{places(Score)}</b>,
    ],
    note: [
      Texts.length > 1 && (
        <Choice
          id={`text-${index}`}
          label="Which of this run's texts"
          options={Object.fromEntries(Texts.map((_, each) => [each, `Text ${each + 1} of ${Texts.length}`]))}
          value={String(number)}
          onChoose={(chosen) => onText(Number(chosen))}
        />
      ),
      cautions.map((caution) => <Notice>{caution}</Notice>),
      <LeftOut count={side.EvaluationsLeftOut} noun="more evaluation" />,
    ],
  };
}

function reasonsOn(key: string, { evaluations }: Text, side: SideIndex): Reason[] {
  const reasonOf = (title: string, answer: ComparedCriterion): Reason => ({
    title,
    side,
    chips: [
      answer.GateFailed && <Chip tone="bad">Gate failed</Chip>,
      <Chip merit={answer.Merit}>{answer.Answer ?? "No answer"}</Chip>,
    ],
    rationale: answer.Rationale,
    note: answer.Unseen && <Notice>{answer.Unseen}</Notice>,
    evidence: answer.Evidence.map((evidence) => ({ evidence, merit: answer.Merit })),
  });
  return evaluations.flatMap(({ title, Criteria }) =>
    Criteria.filter((each) => each.Key === key).map((answer) => reasonOf(title, answer)),
  );
}
