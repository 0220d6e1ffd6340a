// What the judge said of each criterion.
"use strict";

const DEEPEST_INDENT = 4;

/** An evaluation's results, each with its criterion's fields, its `merit` and its `quotes` for the viewer. */
function resultsOf(details, outline) {
  const nodes = new Map(outline.map((node) => [node.Key, node]));
  return (details.Criteria ?? []).map((stored) => {
    const result = { Name: stored.Key, Notes: [], Depth: 0, ...nodes.get(stored.Key), ...stored };
    const score = result.NormalizedScore;
    const merit = score != null && result.IsPenalty ? 1 - score : score;
    const label = `${result.Name}: ${answerOf(result)}`;
    const quotes = (result.Evidence ?? []).map((evidence) => ({ ...quoteOf(evidence), label, merit }));
    return { ...result, merit, quotes, isSplit: details.Split.includes(result.Key) };
  });
}

function answerOf(result) {
  if (result.NotApplicable) return "N/A";
  const lacking = result.IsGroup ? "No score" : "Unanswered";
  return String(result.Level ?? result.Value ?? result.NormalizedScore?.toFixed(3) ?? lacking);
}

/** What went wrong comes first, unless the criteria are in groups, whose order tells where each belongs. */
function inReadingOrder(results) {
  if (results.some((result) => result.IsGroup)) return results;
  const merit = (result) => result.merit ?? (result.NotApplicable ? 2 : -1);
  return results.toSorted((one, other) => !one.GateFailed - !other.GateFailed || merit(one) - merit(other));
}

function resultCard(result, words, onQuote) {
  const name = make("h4", {}, withHits(result.Name, words));
  const marks = [
    result.GateFailed && chip("Gate failed", "bad"),
    result.GateUndecided && chip("Gate undecided", "warn"),
    result.isSplit && chip("Samples disagree", "warn"),
  ];
  const answer = withMerit(chip(answerOf(result), ""), result.merit);
  const answeredBy = result.AnsweredBy && `Answered by ${result.AnsweredBy}`;
  return make(
    "article",
    { className: "result", style: `margin-left: ${Math.min(result.Depth, DEEPEST_INDENT) * 10}px` },
    make("header", { className: "chips" }, name, make("p", { className: "chips" }, marks, answer)),
    result.Description && make("p", { className: "muted small" }, result.Description),
    result.Rationale && make("p", { className: "text" }, withHits(result.Rationale, words)),
    result.quotes.map((quote) => quoteButton(quote, onQuote)),
    samplesLine(result),
    facts(...result.Notes, rawLevelOf(result), confidenceOf(result), answeredBy, result.RoutingReason),
  );
}

function quoteButton(quote, onQuote) {
  const text = make("span", { className: "text" }, quote.text);
  const where = whereView(quote.where);
  const button = make("button", { className: "quote", title: "Show in the subject", quote }, where, text);
  button.onclick = () => onQuote(quote);
  return withMerit(button, quote.merit);
}

function samplesLine(result) {
  const levels = result.SampleLevels ?? [];
  if (levels.length < 2) return null;
  const isPanel = new Set(result.SampleModels).size > 1;
  const vote = (level, index) => chip((isPanel ? `${result.SampleModels[index]}: ` : "") + (level ?? "no answer"));
  return make("p", { className: "chips muted small" }, isPanel ? "Votes" : "Samples", levels.map(vote));
}

function rawLevelOf(result) {
  const isMoved = result.RawLevel != null && result.RawLevel !== (result.Level ?? result.Value);
  return isMoved && `The model said ${result.RawLevel}, and cut points moved it`;
}

function confidenceOf(result) {
  if (result.Confidence == null) return null;
  const source = result.ConfidenceSource === "Logprobs" ? "from token probabilities" : "as the judge stated it";
  return `Confidence ${result.Confidence.toFixed(2)} (${source}, not calibrated)`;
}
