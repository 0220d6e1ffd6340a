// The figures that the page shows. Those of the whole run are its Summary's. Those of the evaluations that match a
// filter are added up here from their entries, as stats/aggregator.py would.
import type { CriterionSummary, EntryCriterion, IntervalEstimate, Slice, Summary } from "../records";
import { meanEstimate, rateEstimate, rounded, sum, totalsBy } from "./intervals";
import { type Entry, OUTCOMES, type Outcome, type Run, SCORE_BINS, at, binOf } from "./run";

const MOST_CRITERIA = 60;
const MOST_WEAKEST = 4;
const MOST_SLICES = 200;

type Totals = Pick<
  Slice,
  "Evaluations" | "Scored" | "Passed" | "Failing" | "Unjudged" | "MeanScoreInterval" | "PassRateInterval"
>;
export type SliceFigures = Totals & Pick<Slice, "Value">;
export type CriterionFigures = Pick<CriterionSummary, "Judged" | "Shortfalls" | "GateFailures" | "Mean" | "Levels"> & {
  criterion: EntryCriterion;
};

export interface Figures extends Totals, Pick<Summary, "MeanUnflooredScoreInterval" | "Distribution" | "Spending"> {
  outcomes: Map<Outcome, number>;
  /** How many have each of the legend's labels, by its number. */
  labels: Map<number, number>;
  criteria: CriterionFigures[];
  criterionCount: number;
  weakest: CriterionFigures[];
  tags: SliceFigures[];
  tagCount: number;
}

export function counted<T>(values: T[]): Map<T, number> {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** The Summary counts a stopped evaluation as Failed, so the outcomes are always counted here. */
const countsOf = (entries: Entry[]) => ({
  outcomes: counted(entries.map((entry) => entry.Outcome)),
  labels: counted(entries.flatMap((entry) => entry.Labels)),
});

export function wholeFigures({ page: { Summary: summary }, legend, entries }: Run): Figures {
  const byId = new Map(legend.Criteria.map((criterion) => [criterion.ID, criterion]));
  const described = (each: CriterionSummary) => ({ ...each, criterion: byId.get(each.ID) as EntryCriterion });
  return {
    ...summary,
    ...countsOf(entries),
    Evaluations: summary.Evaluations - summary.Retired,
    criteria: summary.Criteria.map(described),
    criterionCount: summary.CriterionCount,
    weakest: summary.WeakestCriteria.slice(0, MOST_WEAKEST).map(described),
    tags: summary.Tags,
    tagCount: summary.TagCount,
  };
}

/** With `criterionTags`, the figures by criterion are of those that have one of them. */
export function figuresOf(run: Run, entries: Entry[], criterionTags: string[]): Figures {
  const bins = counted(entries.flatMap(({ Score }) => (Score == null ? [] : binOf(Score))));
  const wentBelowZero = entries.some((entry) => (entry.Unfloored ?? 0) < 0);
  const tags = byLabel(run, entries, "tag");
  return {
    ...totalsOf(entries),
    ...countsOf(entries),
    ...criteriaOf(run, entries, criterionTags),
    MeanUnflooredScoreInterval: wentBelowZero ? meanOf(entries, (entry) => entry.Unfloored ?? entry.Score) : null,
    Distribution: Array.from({ length: SCORE_BINS }, (_, bin) => bins.get(bin) ?? 0),
    Spending: {
      Calls: sum(entries.map((entry) => entry.Calls)),
      Tokens: sum(entries.map((entry) => entry.Tokens)),
      KnownUSD: rounded(sum(entries.map((entry) => entry.Cost ?? 0))),
      Unpriced: entries.filter((entry) => entry.Cost == null).length,
    },
    tags: lowestSlices(tags),
    tagCount: tags.size,
  };
}

/** A subject that was evaluated often weighs no more than the others. */
function meanOf(entries: Entry[], scoreOf: (entry: Entry, index: number) => number | null): IntervalEstimate | null {
  const [scores, subjects, groupsOfScores]: [number[], number[], number[]] = [[], [], []];
  entries.forEach((entry, index) => {
    const score = scoreOf(entry, index);
    if (score == null) return;
    scores.push(score);
    subjects.push(entry.Subject);
    groupsOfScores.push(entry.Group);
  });
  const bySubject = totalsBy(scores, subjects);
  const means = bySubject.map(({ total, count }) => total / count);
  const groups = bySubject.map(({ first }) => at(groupsOfScores, first));
  return means.length ? meanEstimate(means, groups) : null;
}

function totalsOf(entries: Entry[]): Totals {
  const withTone = (tone: string) => entries.filter((entry) => OUTCOMES[entry.Outcome].tone === tone).length;
  const passes = entries.map((entry) => Number(entry.Outcome === "Passed"));
  const groups = entries.map((entry) => entry.Group);
  const subjects = new Set(entries.map((entry) => entry.Subject)).size;
  return {
    Evaluations: entries.length,
    Scored: entries.filter((entry) => entry.Score != null).length,
    Passed: sum(passes),
    Failing: withTone("bad"),
    Unjudged: withTone("warn"),
    MeanScoreInterval: meanOf(entries, (entry) => entry.Score),
    PassRateInterval: entries.some((entry) => entry.CanPass) ? rateEstimate(passes, groups, subjects) : null,
  };
}

/** The entries with each tag, or with each value of a name in Meta. */
export function byLabel({ legend }: Run, entries: Entry[], kind: "tag" | "meta", name = ""): Map<string, Entry[]> {
  const slices = new Map<string, Entry[]>();
  for (const entry of entries) {
    for (const number of entry.Labels) {
      const { Kind, Name, Value } = at(legend.Labels, number);
      if (Kind !== kind || Name !== name) continue;
      if (!slices.get(Value)?.push(entry)) slices.set(Value, [entry]);
    }
  }
  return slices;
}

/** The lowest mean first. One with no score at all comes last. */
export function lowestSlices(slices: Map<string, Entry[]>): SliceFigures[] {
  const all = [...slices].map(([Value, entries]) => ({ Value, ...totalsOf(entries) }));
  const mean = (slice: Totals) => slice.MeanScoreInterval?.Value ?? 2;
  return all.sort((a, b) => mean(a) - mean(b) || (a.Value < b.Value ? -1 : 1)).slice(0, MOST_SLICES);
}

/** In the legend's order. `entries` go with `answers`. */
export function answersByCriterion({ legend }: Run, entries: Entry[]) {
  const all = legend.Criteria.map((criterion) => ({
    criterion,
    entries: [] as Entry[],
    answers: [] as typeof legend.Answers,
    Shortfalls: 0,
    GateFailures: 0,
    loss: 0,
  }));
  for (const entry of entries) {
    for (const number of entry.Answers) {
      const answer = at(legend.Answers, number);
      const given = at(all, answer.Criterion);
      given.entries.push(entry);
      given.answers.push(answer);
      given.Shortfalls += Number(answer.GateFailed || answer.Loss > 0);
      given.GateFailures += Number(answer.GateFailed);
      given.loss += answer.Loss;
    }
  }
  return all.filter(({ answers }) => answers.length > 0);
}

function criteriaOf(run: Run, entries: Entry[], tags: string[]) {
  const isWanted = ({ Tags }: EntryCriterion) => !tags.length || tags.some((tag) => Tags.includes(tag));
  const all = answersByCriterion(run, entries).filter(({ criterion }) => isWanted(criterion));
  const figures = ({ entries, answers, ...counts }: (typeof all)[number]): CriterionFigures => {
    const levels = counted(answers.map((answer) => answer.Level));
    return {
      ...counts,
      Judged: answers.length,
      Mean: meanOf(entries, (_, index) => at(answers, index).Score),
      Levels: counts.criterion.Merits.map(([Level, Merit]) => ({ Level, Merit, Count: levels.get(Level) ?? 0 })),
    };
  };
  const most = run.page.Summary.RubricCount > 1 ? MOST_CRITERIA : Infinity;
  const mostUsed = new Set(all.toSorted((a, b) => b.answers.length - a.answers.length).slice(0, most));
  const weakest = all
    .filter((each) => each.Shortfalls > 0)
    .sort((a, b) => b.GateFailures - a.GateFailures || rounded(b.loss) - rounded(a.loss));
  return {
    criteria: all.filter((each) => mostUsed.has(each)).map(figures),
    criterionCount: all.length,
    weakest: weakest.slice(0, MOST_WEAKEST).map(figures),
  };
}
