// An alarm's example, which opens on the judge's reasons beside the subject.
"use strict";

const EXAMPLES = pageData();

for (const details of document.querySelectorAll(".example")) {
  const example = EXAMPLES[details.id];
  details.querySelector(".excerpt").textContent = example?.excerpt ?? "";
  const draw = async () => details.append(example ? await exampleView(example) : notStored("evaluation"));
  if (details.open) draw();
  else details.addEventListener("toggle", draw, { once: true });
}

function notStored(what) {
  return make("p", { className: "muted" }, `This ${what} is not stored.`);
}

async function exampleView(example) {
  const [parts, reasons] = await Promise.all([example.subject, example.reasons].map(unshelve));
  const buttons = new Map();
  const cards = reasons.map((reason) => reasonView(reason, buttons));
  const quotes = [...buttons.keys()];
  const viewer = parts && subjectViewer(parts, { quotes, onQuote: (quote) => goTo(buttons.get(quote), "center") });
  for (const [quote, button] of buttons) button.onclick = () => viewer?.pointTo(quote);

  const side = (className, ariaLabel, ...content) => make("section", { className, ariaLabel, tabIndex: 0 }, content);
  const retired = example.status !== "Submitted" && notice(`This evaluation is now ${example.status}.`);
  return make(
    "div",
    { className: "sides" },
    side("reasons", "The judge's reasons", make("h3", {}, "The judge"), retired, cards),
    side("subject", "The subject", viewer?.element ?? notStored("subject")),
  );
}

/** Each quote is put in `buttons`, with the button that stands for it. */
function reasonView({ name, description, answer, merit, rationale, evidence }, buttons) {
  const quoteButton = (each) => {
    const quote = { ...quoteOf(each), label: name, merit };
    const properties = { className: "quote text", title: "Show in the subject" };
    buttons.set(quote, make("button", properties, whereView(quote.where), quote.text));
    return buttons.get(quote);
  };
  const card = make(
    "article",
    { className: "reason" },
    make("header", { className: "chips" }, make("h4", {}, name), answer && chip(answer, "merit")),
    description && make("p", { className: "text muted small" }, description),
    make("p", { className: rationale ? "text" : "muted" }, rationale || "No reason given."),
    evidence.map(quoteButton),
  );
  return withMerit(card, merit);
}
