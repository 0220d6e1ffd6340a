// What search covers of each evaluation: all that the page holds of it, its prompts apart.
import type { EvaluationDetails, ShownSubject } from "../records";
import type { Load } from "../shared/data";
import { type Source, haystackOf, searched, termsOf } from "../shared/search";
import { textsOf } from "../shared/viewer/evidence";
import { loadTexts } from "./opened";
import { OUTCOMES, type Row } from "./run";

export const SCOPES = { all: "In everything", subject: "In the subject", judgement: "In the judge's words" };

const SHORTEST_START_OF_AN_ID = 8;

interface Indexed {
  scope: string;
  sources: Source[];
  haystack: string;
}

export type SearchIndex = Map<Row, Indexed[]>;

/** In a run with one rubric, a word of a description would match every row, and tell none apart. */
export async function indexOf(rows: Row[], hasManyRubrics: boolean, load: Load): Promise<SearchIndex> {
  const index: SearchIndex = new Map();
  const indexed = (scope: string, sources: Source[]) => ({ scope, sources, haystack: haystackOf(sources) });
  const byOutline = new Map<unknown, Indexed>();
  for (const row of rows) {
    const { subject, details, outline } = await loadTexts(row, load);
    const nodes = outline ?? [];
    const described = hasManyRubrics && !byOutline.has(outline) ? nodes : [];
    const descriptions = described.map((node): Source => ["Criterion", node.Description]);
    const ofRubric = byOutline.get(outline) ?? indexed("all", descriptions);
    byOutline.set(outline, ofRubric);
    const wanting = nodes.filter((node) => details.Shortfalls.includes(node.Key));
    const shortfalls = wanting.flatMap(({ Name, Key }) => [Name, Key].map((name): Source => ["Fell short on", name]));
    index.set(row, [
      indexed("subject", subjectSources(row, subject, details)),
      indexed("judgement", judgementSources(row, details)),
      indexed("all", shortfalls),
      ofRubric,
    ]);
  }
  return index;
}

function subjectSources(row: Row, subject: ShownSubject | null, details: EvaluationDetails): Source[] {
  const texts = subject?.Parts.flatMap((part) =>
    part.Passages.flatMap((passage) => {
      const label = "Message" in passage ? `Message ${passage.Message}` : (passage.Name ?? part.Label);
      return textsOf(passage).map((text): Source => [label, text]);
    }),
  );
  return [...(texts ?? []), ...row.tags.map((tag): Source => ["Tag", tag]), ...details.Labels];
}

function judgementSources(row: Row, details: EvaluationDetails): Source[] {
  return [
    ...details.Criteria.map((result): Source => ["Reason", result.Rationale]),
    ...details.Warnings.map((warning): Source => ["Warning", warning]),
    ["Error", details.Error && `${details.Error.Code}: ${details.Error.Message}`],
    ["Incomplete", row.WhyIncomplete],
    ["Outcome", OUTCOMES[row.Outcome].label],
    ["Rater", row.Rater],
  ];
}

function inScope(index: SearchIndex, row: Row, scope: string): Indexed[] {
  const all = index.get(row) ?? [];
  return scope === "subject" || scope === "judgement" ? all.filter((each) => each.scope === scope) : all;
}

export const sourcesOf = (index: SearchIndex, row: Row, scope: string) =>
  inScope(index, row, scope).flatMap((each) => each.sources);

/** An evaluation's id is a hash, which holds any short number by chance, so it is found only by its start. */
export function search(index: SearchIndex, rows: Row[], query: string, scope: string): Row[] {
  const terms = termsOf(query);
  const namesIt = (id: string) =>
    terms.some((term) => term === id || (term.length >= SHORTEST_START_OF_AN_ID && id.startsWith(term)));
  function haystacksOf(row: Row) {
    const haystacks = inScope(index, row, scope).map((each) => each.haystack);
    return namesIt(row.EvaluationID) ? [...haystacks, row.EvaluationID.toLowerCase()] : haystacks;
  }
  return searched(rows, query, (row) => row.ID, haystacksOf);
}
