// All that the page holds of one evaluation, loaded and joined: its results with their criteria, quotes and calls.
import type {
  AgentAction,
  CriterionOutline,
  CriterionResult,
  EvaluationDetails,
  ShownCall,
  ShownCalls,
  ShownSubject,
} from "../records";
import type { Load } from "../shared/data";
import { places } from "../shared/format";
import type { Quote } from "../shared/viewer/evidence";
import type { Row } from "./run";

/** `calls` are positions among the evaluation's, those with no error first. The sample that `isKept` gave the reason and the quotes. */
export interface Sample {
  answer: string;
  model: string | undefined;
  isKept: boolean;
  calls: number[];
}

export type Result = ReturnType<typeof resultOf>;
export type Opened = Awaited<ReturnType<typeof loadOpened>>;

/** What search reads too. */
export async function loadTexts(row: Row, load: Load) {
  const [subject, details, outline] = await Promise.all([
    row.Subject && load<ShownSubject>(row.Subject),
    load<EvaluationDetails>(row.Details),
    row.Outline && load<CriterionOutline[]>(row.Outline),
  ]);
  return { subject, details, outline };
}

/** `calls` is undefined if the page had no room for them. */
export async function loadOpened(row: Row, load: Load) {
  const [{ subject, details, outline }, made] = await Promise.all([
    loadTexts(row, load),
    row.Calls && load<ShownCalls>(row.Calls),
  ]);
  const nodes = new Map(outline?.map((node) => [node.Key, node]));
  const results = details.Criteria.map((stored) => resultOf(stored, nodes.get(stored.Key), made?.Calls ?? []));
  const trails = made?.Trails ?? [];
  const held = subject?.Parts.flatMap((part) => (part.Kind === "Conversation" ? part.Passages : []));
  const read = trails.flatMap((trail) => trail.Steps.flatMap((step) => step.Actions.map(messageRead)));
  const linkedMessages = [...new Set(held?.map((each) => each.Message))].filter((number) => read.includes(number));
  const quotes = results.flatMap((result) => result.quotes);
  return { row, subject, details, results, quotes, calls: made?.Calls, trails, linkedMessages };
}

/** The number of the first message that an action reads. */
export function messageRead(action: AgentAction): number | undefined {
  const [, number] = /^m(\d{1,5})\b/.exec(action.Part ?? "") ?? [];
  return number ? Number(number) : undefined;
}

function resultOf(stored: CriterionResult, node: CriterionOutline | undefined, calls: ShownCall[]) {
  const plain = { Name: stored.Key, Description: null, Notes: [], Depth: 0, IsGroup: false, IsPenalty: false };
  const result = { ...plain, ...node, ...stored };
  const score = result.NormalizedScore;
  const merit = score != null && result.IsPenalty ? 1 - score : score;
  const choice = result.NotApplicable ? "N/A" : (result.Level ?? result.Value);
  const answer = String(choice ?? (score != null ? places(score) : result.IsGroup ? "No score" : "Unanswered"));
  const quotes = result.Evidence.map((evidence): Quote => ({ evidence, label: `${result.Name}: ${answer}`, merit }));

  const wasAsked = !result.IsGroup && result.AnsweredBy !== "Rule";
  const own = [...calls.entries()].filter(([, call]) => wasAsked && (call.Criterion ?? result.Key) === result.Key);
  const samples = samplesOf(stored, result.RawLevel ?? choice, own);
  const isSplit = new Set(result.SampleLevels.filter((level) => level != null)).size > 1;
  return { ...result, merit, choice, answer, quotes, samples, isSplit, calls: own.map(([position]) => position) };
}

/** None unless there are several. A panel's models take turns, and the first sample that gave the answer is kept. */
function samplesOf(result: CriterionResult, chosen: string | number | null, calls: [number, ShownCall][]): Sample[] {
  const { SampleLevels: levels, SampleModels: models } = result;
  if (levels.length < 2) return [];
  const polled = calls.filter(([, call]) => models.includes(call.ModelID));
  const panelSize = new Set(polled.map(([, call]) => call.FallbackFor ?? call.ModelID)).size;
  return levels.map((level, index) => {
    const number = Math.floor(index / panelSize) + 1;
    const own = polled.filter(([, call]) => call.ModelID === models[index] && call.Sample === number);
    return {
      answer: String(level ?? "no answer"),
      model: new Set(models).size > 1 ? models[index] : undefined,
      isKept: chosen != null && index === levels.indexOf(chosen),
      calls: own.toSorted(([, one], [, other]) => +!!one.Error - +!!other.Error).map(([position]) => position),
    };
  });
}
