// One disagreement: a line in the list, which opens on the subject and on what each side said.
"use strict";

const sideOf = (opinion) => (opinion.IsJudge ? "by-judge" : "by-people");

function caseView(row, criterion, isOpen) {
  const details = make("details", { className: "case", row }, make("summary", {}, caseLine(row, criterion)));
  let drawn;
  details.draw = () => (drawn ??= caseBody(row, criterion).then((body) => details.append(body)));
  details.addEventListener("toggle", details.draw);
  details.open = isOpen;
  return details;
}

function caseLine(row, criterion) {
  const shown = (answer) => (criterion.matrix || answer === "N/A" ? answer : Number(answer).toFixed(2));
  const answers = row.judge == null
    ? chip(`${criterion.matrix ? "Median" : "Mean"}: ${shown(row.people)}`, "by-people")
    : [chip(`Judge: ${shown(row.judge)}`, "by-judge"), chip(`People: ${shown(row.people)}`, "by-people")];
  const sign = row.judge != null && row.gap > 0 ? "+" : "";
  return [
    make(
      "span",
      { className: "what" },
      make("b", { className: "one-line" }, row.id),
      row.excerpt && make("span", { className: "one-line muted small" }, row.excerpt),
    ),
    make("span", { className: "criterion one-line" }, criterion.name),
    make("span", { className: "chips" }, answers),
    make("span", { className: "distance muted" }, row.gap == null ? "N/A" : `gap ${sign}${row.gap.toFixed(2)}`),
  ];
}

async function caseBody(row, criterion) {
  const [parts, stored] = await Promise.all([row.subject, row.opinions].map(unshelve));
  const opinions = stored.map((opinion) => ({ ...opinion, quotes: quotesOf(opinion) }));
  const quotes = opinions.flatMap((opinion) => opinion.quotes);
  const reasons = make("section", { className: "reasons", tabIndex: 0, ariaLabel: "What each side said" });
  const buttonOf = (quote) => [...reasons.querySelectorAll(".quote")].find((button) => button.quote === quote);
  const viewer = parts && subjectViewer(parts, { quotes, onQuote: (quote) => goTo(buttonOf(quote), "center") });
  const cards = (side) => opinionCards(side, (quote) => viewer?.pointTo(quote));
  const [judges, people] = [true, false].map((isJudge) => opinions.filter((each) => each.IsJudge === isJudge));
  fill(
    reasons,
    criterionView(criterion),
    judges.length > 0 && [make("h3", {}, "The judge"), cards(judges)],
    people.length > 0 && [make("h3", {}, "People"), cards(people)],
    row.opinionsLeftOut > 0 && leftOut(plural(row.opinionsLeftOut, "more rating")),
  );
  const noText = make("p", { className: "muted" }, "No run holds this subject's text.");
  const subject = make("section", { className: "subject", tabIndex: 0, ariaLabel: "The subject" });
  return make("div", { className: "inside" }, reasons, fill(subject, viewer?.element ?? noText));
}

/** The viewer colours a mark by its `merit`, which here tells the judge's (0) from people's (1). */
function quotesOf(opinion) {
  return opinion.Evidence.map((evidence) => ({
    ...quoteOf(evidence),
    label: `${opinion.Rater}: ${opinion.Answer}`,
    merit: opinion.IsJudge ? 0 : 1,
  }));
}

function criterionView({ name, description, anchors }) {
  const anchorLine = ([level, meaning]) => make("p", { className: "text" }, make("b", {}, `${level}: `), meaning);
  return [
    make("p", { className: "text" }, make("b", {}, name), description && `\n${description}`),
    anchors.length > 0 && fold({ className: "anchors" }, "What the levels mean", () => anchors.map(anchorLine)),
  ];
}

/** Highest first. Raters who gave one answer and no reason share a card. */
function opinionCards(opinions, onQuote) {
  const inOrder = opinions.toSorted((one, other) => (other.Score ?? -1) - (one.Score ?? -1));
  const isExplained = (opinion) => opinion.Rationale || opinion.quotes.length > 0;
  const silent = Map.groupBy(inOrder.filter((opinion) => !isExplained(opinion)), (opinion) => opinion.Answer);
  const asOne = (alike) => ({ ...alike[0], Rater: alike.map((each) => each.Rater).join(", ") });
  const together = [...silent.values()].map(asOne);
  return [...inOrder.filter(isExplained), ...together].map((opinion) => opinionCard(opinion, onQuote));
}

function opinionCard(opinion, onQuote) {
  const quoteButton = (quote) => {
    const properties = { className: "quote", title: "Show in the subject", quote, onclick: () => onQuote(quote) };
    return make("button", properties, whereView(quote.where), make("span", { className: "text" }, quote.text));
  };
  const isSilent = !opinion.Rationale && !opinion.quotes.length;
  return make(
    "article",
    { className: `opinion ${sideOf(opinion)}` },
    make("header", { className: "chips" }, make("h4", {}, opinion.Rater), chip(opinion.Answer, sideOf(opinion))),
    opinion.Rationale && make("p", { className: "text" }, opinion.Rationale),
    isSilent && make("p", { className: "muted small" }, "No reason given."),
    opinion.quotes.map(quoteButton),
  );
}
