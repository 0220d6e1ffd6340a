// One evaluation, opened over the list: the subject beside what the judge said.
"use strict";

const dialog = byId("evaluation");

async function unpackEvaluation(row) {
  const places = [row.subject, row.details, row.outline, row.calls];
  const [parts, details, outline, made] = await Promise.all(places.map(unshelve));
  const { calls = null, trails = [] } = made ?? {};
  return { row, parts, details, calls, trails, results: resultsOf(details, outline ?? []) };
}

/** `rows` are those of the list, through which Previous and Next step. */
function showEvaluation(evaluation, rows, words) {
  const { parts, results, trails, row } = evaluation;
  const quotes = results.flatMap((result) => result.quotes);
  const linkedMessages = messagesRead(trails);
  const viewer = parts && subjectViewer(parts, { quotes, words, linkedMessages, onQuote: goToQuoteButton });
  const noText = make("p", { className: "muted" }, "This run does not hold the subject's text.");
  fill(byId("subject"), labelsView(evaluation.details, words), viewer?.element ?? noText);
  fill(byId("judgement"), judgement(evaluation, words, viewer));
  showHeading(evaluation, rows);

  dialog.row = row;
  if (!dialog.open) dialog.showModal();
  for (const id of ["panes", "subject", "judgement"]) byId(id).scrollTop = 0;
  if (!byId("steps").contains(document.activeElement)) byId("name").focus();
}

function labelsView(details, words) {
  const label = ([name, value]) => {
    return make("span", { className: "chip neutral" }, make("b", {}, `${name}: `), withHits(value, words));
  };
  const labels = labelsOf(details);
  return labels.length > 0 && make("p", { id: "labels", className: "chips" }, labels.map(label));
}

function showHeading({ row, details }, rows) {
  const hasScore = row.score != null;
  byId("name").textContent = row.id;
  fill(
    byId("standing"),
    outcomeChip(row),
    hasScore && make("b", {}, row.score.toFixed(3)),
    hasScore && details.Threshold != null && facts(`threshold ${details.Threshold}`),
    hasScore && details.Band && chip(details.Band),
    details.Seen && chip(`Coverage ${details.Seen}`, hasLowCoverage(row) ? "warn" : "neutral"),
    row.rater && chip(`Rated by ${row.rater}`),
  );
  const index = rows.indexOf(row);
  byId("place").textContent = index < 0 ? "" : `${withCommas(index + 1)} of ${withCommas(rows.length)}`;
  byId("previous").ariaDisabled = index <= 0;
  byId("next").ariaDisabled = index < 0 || index === rows.length - 1;
}

function judgement(evaluation, words, viewer) {
  const { row, details, results, calls } = evaluation;
  const onQuote = (quote) => viewer?.pointTo(quote);
  const cards = inReadingOrder(results).map((result) => resultCard(result, words, onQuote));
  return [
    cautions(row, details).filter(Boolean).map(notice),
    cards.length > 0 && [make("h3", {}, "Criteria"), cards],
    stepsSection(evaluation, viewer),
    callsSection(calls, details.Calls, results),
    make("h3", {}, "Record"),
    record(row, details),
  ];
}

function cautions(row, details) {
  const { Error: error, DroppedQuotes: dropped } = details;
  const meaning = row.outcome === "GateFailed" ? "The failed gate stands." : "This is not a low score.";
  return [
    error && `The judge failed, so there is no score. ${meaning}\n${error.Code}: ${error.Message}`,
    row.whyIncomplete && `${row.whyIncomplete}\n${meaning}`,
    hasLowCoverage(row) && `The judge saw ${details.Seen} of the subject, so what it did not find may still be there.`,
    dropped && `Quotes that the judge gave, but that are not in the text and were dropped: ${dropped}.`,
    ...(details.Warnings ?? []),
  ];
}

function record(row, details) {
  const tags = tagsOf(row);
  return facts(
    row.evaluation,
    details.Rubric && [details.Rubric.Name, details.Rubric.Version].filter(Boolean).join("@"),
    details.EvaluatorName,
    details.Models?.join(", "),
    tags.length > 0 && `tags: ${tags.join(", ")}`,
    row.confidence != null && `confidence ${row.confidence.toFixed(2)}`,
    row.cost != null && dollars(row.cost),
    details.FailedCalls && `failed calls: ${details.FailedCalls}`,
  );
}

function goToQuoteButton(quote) {
  const buttons = [...byId("judgement").querySelectorAll(".quote")];
  goTo(buttons.find((button) => button.quote === quote), "center");
}
