// The report's figures by criterion, by tag and by each name in Meta.
import type { IntervalEstimate } from "../records";
import { Bar, Gauge, Legend, StackedBar } from "../shared/charts";
import { Card, Chip, Table } from "../shared/components";
import { interval, percent, places, plural, spelledOut, withCommas } from "../shared/format";
import { type CriterionFigures, type SliceFigures, answersByCriterion } from "./figures";
import { sum } from "./intervals";
import { type Entry, paired } from "./run";
import type { SummaryProps } from "./summary";

const CRITERIA_SHOWN = 12;
const SLICES_SHOWN = 8;
const DEEPEST_INDENT = 6;

function levelsOf({ criterion, Levels }: CriterionFigures, narrowed: SummaryProps["narrowed"]) {
  return Levels.filter((each) => each.Count > 0).map(({ Level, Count, Merit }) => {
    return { label: Level, count: Count, merit: Merit, href: narrowed("level", paired(criterion.ID, Level)) };
  });
}

export function Weakest({ figures, narrowed }: SummaryProps) {
  function entry(each: CriterionFigures) {
    const { ID, Name, Description } = each.criterion;
    const levels = levelsOf(each, narrowed);
    return (
      <li>
        <a class="entry bad" href={narrowed("short", ID)}>
          <span class="line">
            <b class="name one-line">{spelledOut(Name)}</b>
            {each.GateFailures > 0 && <Chip tone="bad">Gate failed in {withCommas(each.GateFailures)}</Chip>}
            <span class="small">
              fell short in <b>{withCommas(each.Shortfalls)}</b> of {withCommas(each.Judged)}
            </span>
          </span>
          {Description && <span class="muted small one-line">{spelledOut(Description)}</span>}
          {levels.length ? <StackedBar segments={levels} /> : <Bar share={each.Shortfalls / each.Judged} />}
        </a>
      </li>
    );
  }
  const none = figures.Scored && figures.criterionCount ? "No criterion lost points." : "No criterion has a score.";
  return (
    <Card id="weakest" title="Weakest criteria" note="Failed gates first, then by score lost">
      <ol>{figures.weakest.length ? figures.weakest.map(entry) : <li class="muted">{none}</li>}</ol>
    </Card>
  );
}

function GaugeCell(props: { label: string; estimate: IntervalEstimate | null; show?: (value: number) => string }) {
  const { label, estimate, show = places } = props;
  return (
    <div role="cell">
      <span class="cell-label">{label}</span>
      {estimate ? (
        <Gauge estimate={estimate} text={show(estimate.Value)} label={interval(estimate, show)} />
      ) : (
        <span class="muted">–</span>
      )}
    </div>
  );
}

export function Criteria({ run, figures: { criteria, criterionCount }, narrowed }: SummaryProps) {
  function row(each: CriterionFigures) {
    const { ID, Name, Description, Depth, Notes } = each.criterion;
    const levels = levelsOf(each, narrowed);
    return (
      <div class="table-row" role="row">
        <div class="criterion" role="cell" style={{ "--depth": Math.min(Depth, DEEPEST_INDENT) }}>
          <p class="chips">
            <b class="two-lines">{spelledOut(Name)}</b>
            {Notes.map((note) => (
              <Chip>{note}</Chip>
            ))}
            {each.GateFailures > 0 && (
              <a class="chip bad" href={narrowed("gate", ID)}>
                Gate failed in {withCommas(each.GateFailures)}
              </a>
            )}
          </p>
          {Description && (
            <p class="muted small two-lines" title={Description}>
              {spelledOut(Description)}
            </p>
          )}
        </div>
        <div role="cell">{levels.length > 0 && [<StackedBar segments={levels} />, <Legend segments={levels} />]}</div>
        <GaugeCell label="Mean" estimate={each.Mean} />
      </div>
    );
  }
  const among = `${run.page.Summary.HasUncountedCriteria ? "the first " : ""}${withCommas(criterionCount)}`;
  const most = criterionCount > criteria.length ? `The ${criteria.length} most used of ${among}. ` : "";
  return (
    criteria.length > 0 && (
      <Card id="criteria" title="All criteria" note={`${most}Choose a level to list its evaluations`}>
        <Table headers={["Criterion", "Levels, worst first", "Mean and 95% interval"]} shown={CRITERIA_SHOWN}>
          {criteria.map(row)}
        </Table>
      </Card>
    )
  );
}

/** How often the leaves with each tag fell short in these entries, the most often first. */
export function CriterionTags({ run, entries, narrowed }: SummaryProps & { entries: Entry[] }) {
  const leaves = answersByCriterion(run, entries).filter(({ criterion }) => !criterion.IsGroup);
  const tagged = leaves.flatMap((leaf) => leaf.criterion.Tags.map((tag) => ({ tag, ...leaf })));
  const tags = [...Map.groupBy(tagged, ({ tag }) => tag)].map(([tag, criteria]) => {
    const short = sum(criteria.map((each) => each.Shortfalls));
    const judged = sum(criteria.map((each) => each.answers.length));
    return { tag, short, judged, share: short / judged };
  });
  const row = ({ tag, short, judged, share }: (typeof tags)[number]) => (
    <div class="table-row" role="row">
      <p class="two-lines" role="cell">
        <a href={narrowed("criterion-tag", tag)}>
          <b>{spelledOut(tag)}</b>
        </a>
      </p>
      <p class="small" role="cell">
        Fell short in {withCommas(short)} of {plural(judged, "answer")}
      </p>
      <span class="gauge bad" role="cell">
        <b>{percent(share)}</b>
        <Bar share={share} />
      </span>
    </div>
  );
  return (
    <Card id="criterion-tags" title="Criteria by tag" note="Choose a tag to see only its criteria">
      <Table headers={["Tag", "Answers", "Fell short"]} shown={SLICES_SHOWN}>
        {tags.sort((one, other) => other.share - one.share).map(row)}
      </Table>
    </Card>
  );
}

interface SlicesProps {
  id?: string;
  title: string;
  column: string;
  /** The lowest of `count`. */
  slices: SliceFigures[];
  count: number;
  hrefOf: (value: string) => string;
}

export function Slices({ id, title, column, slices, count, hrefOf }: SlicesProps) {
  function row(slice: SliceFigures) {
    const value = slice.Value ?? "(none)";
    return (
      <div class="table-row" role="row">
        <p class="two-lines" role="cell">
          <a href={hrefOf(value)}>
            <b>{spelledOut(value)}</b>
          </a>
        </p>
        <p class="chips small" role="cell">
          {plural(slice.Evaluations, "evaluation")}
          {slice.Unjudged > 0 && <Chip tone="warn">{withCommas(slice.Unjudged)} not judged</Chip>}
        </p>
        <GaugeCell label="Pass rate" estimate={slice.PassRateInterval} show={percent} />
        <GaugeCell label="Mean" estimate={slice.MeanScoreInterval} />
      </div>
    );
  }
  const lowest = `The ${slices.length} with the lowest mean, of ${withCommas(count)}`;
  return (
    slices.length > 0 && (
      <Card id={id} class="slices" title={title} note={count > slices.length ? lowest : "Lowest mean first"}>
        <Table headers={[column, "Evaluations", "Pass rate", "Mean and 95% interval"]} shown={SLICES_SHOWN}>
          {slices.map(row)}
        </Table>
      </Card>
    )
  );
}
