// The subject viewer. It knows nothing of the page around it.
"use strict";

/** For each kind of part that viewer.py gives: (part, marks) => nodes. */
const PART_VIEWS = { text: textPart, messages: conversationPart, files: filesPart, unread: unreadPart };
const MOST_PASSAGES_WITH_HITS = 20;
const ABRIDGED = "This is too large for the page, which keeps its start, its end and what surrounds the evidence.";

/** The passage that an Evidence record cites. `_passage_id` in viewer.py gives the same. */
function passageIdOf(evidence) {
  if (evidence.Message != null) return `message ${evidence.Message}.${evidence.Part ?? 0}`;
  if (evidence.File != null) return `file ${evidence.File}`;
  if (evidence.Context != null) return `context ${evidence.Context}`;
  return evidence.Image == null ? "Text" : `image ${evidence.Image}`;
}

/** Such as "report.pdf, page 3", or "" for a subject's own text. `place_of` in feedback.py words it alike. */
function whereOf({ Message, File, Page, Context }) {
  if (Context != null) return `Context, passage ${Context}`;
  const noun = { ".pptx": "slide", ".xlsx": "sheet" }[File?.slice(-5).toLowerCase()] ?? "page";
  return [Message == null ? File : `Message ${Message}`, Page && `${noun} ${Page}`].filter(Boolean).join(", ");
}

/** An Evidence record as the viewer takes it. */
function quoteOf(evidence) {
  const { Quote: text, Start: start, Image: image } = evidence;
  const where = whereOf(evidence);
  return { passage: passageIdOf(evidence), text, start, image, where: where === text ? "File" : where };
}

const whereView = (where) => where && make("span", { className: "where muted" }, where);

/** All of a passage that can be searched. */
function textsOf(passage) {
  const texts = passage.stretches?.map((stretch) => stretch.text) ?? [passage.text];
  return texts.concat(passage.name, passage.speaker).filter(Boolean);
}

/**
 * Shows a subject's parts. Gives {element, pointTo, messageAt}, where pointTo(quote) says whether it was found.
 *
 * quotes:         what `quoteOf` gives, each with a `label` and a `merit`
 * words:          to be marked wherever they stand
 * linkedMessages: the numbers for which messageAt(number) should give an element, however long the conversation
 * onQuote:        called with the quote whose mark was clicked
 * isUnfolded:     texts are whole and folds are open from the start, which is slow for a large subject
 */
function subjectViewer(parts, options = {}) {
  const { quotes = [], words = [], linkedMessages = [], onQuote = () => {}, isUnfolded = false } = options;
  const marks = { ...marksOn(parts, quotes, words), linkedMessages, isUnfolded };
  const element = make("div", { className: "viewer" }, parts.map((part) => partSection(part, marks)));

  /** Gives the first of the quote's marks. */
  function activate(quote) {
    for (const mark of element.querySelectorAll("mark")) {
      mark.classList.toggle("active", Boolean(mark.quotes?.includes(quote)));
    }
    return element.querySelector("mark.active");
  }

  function pointTo(quote) {
    const mark = activate(quote);
    if (!mark) return false;
    mark.shownQuote = quote;
    for (let around = mark.closest("details"); around; around = around.parentElement.closest("details")) {
      around.open = true;
    }
    goTo(mark, "center");
    mark.closest("figure")?.scrollIntoView({ block: "nearest" });
    return true;
  }

  function choose({ target }) {
    const quote = target.shownQuote ?? target.quotes?.[0];
    if (!quote || isSelectingText()) return;
    activate(quote);
    onQuote(quote);
  }

  element.onclick = (click) => {
    if (!click.target.closest("summary")) choose(click);
  };
  element.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.quotes) return;
    event.preventDefault();
    choose(event);
  };
  return { element, pointTo, messageAt: (number) => element.querySelector(`[data-message="${number}"]`) };
}

/** Which passages have quotes or search hits. Those are drawn at once, however long their list. */
function marksOn(parts, quotes, words) {
  const byPassage = Map.groupBy(quotes, (quote) => quote.passage);
  const holdsAWord = (passage) => textsOf(passage).some((text) => wordSpans(text, words).length);
  const found = words.length ? parts.flatMap((part) => part.passages).filter(holdsAWord) : [];
  const hits = new Set(found.slice(0, MOST_PASSAGES_WITH_HITS).map((passage) => passage.id));
  const quotesOf = ({ id, holds = [] }) => [id, ...holds].flatMap((each) => byPassage.get(each) ?? []);
  return {
    words,
    quotesOf,
    hasHit: (passage) => hits.has(passage.id),
    isMarked: (passage) => hits.has(passage.id) || quotesOf(passage).length > 0,
  };
}

function unreadPart({ passages }, { words, hasHit }) {
  const items = passages.map((passage, index) => ({ ...passage, index }));
  const draw = (item) => {
    const reason = stretchesOf(item).map((stretch) => stretch.text).join("…");
    return make("p", {}, make("b", {}, withHits(item.name, words)), make("br"), withHits(reason, words));
  };
  const lead = make("p", {}, "This could not be read, so it is not shown here and no judge sees it.");
  return make("div", { className: "notice unread" }, lead, longList(items, { noun: "place", isWanted: hasHit, draw }));
}

function partSection(part, marks) {
  const count = part.kind === "messages" && make("span", { className: "count" }, plural(part.count, "message"));
  return make(
    "section",
    { className: part.judged ? "part judged" : "part context" },
    make("h3", {}, part.label, count),
    part.isAbridged && notice(ABRIDGED),
    PART_VIEWS[part.kind](part, marks),
  );
}
