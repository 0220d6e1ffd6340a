// The subject viewer. It knows nothing of the page around it.
"use strict";

/** For each kind of part that viewer.py gives: (part, marks) => nodes. */
const PART_VIEWS = { text: textPart, messages: conversationPart, files: filesPart };
const MOST_PASSAGES_WITH_HITS = 20;
const ABRIDGED = "This is too large for the page, which keeps its start, its end and what surrounds the evidence.";

/** The passage that an Evidence record cites. `_passage_id` in viewer.py gives the same. */
function passageIdOf(evidence) {
  if (evidence.Message != null) return `message ${evidence.Message}.${evidence.Part ?? 0}`;
  if (evidence.File != null) return `file ${evidence.File}`;
  if (evidence.Context != null) return `context ${evidence.Context}`;
  return evidence.Image == null ? "Text" : `image ${evidence.Image}`;
}

/** All of a passage that can be searched. */
function textsOf(passage) {
  const texts = passage.stretches?.map((stretch) => stretch.text) ?? [passage.text];
  return texts.concat(passage.name, passage.speaker).filter(Boolean);
}

/**
 * Shows a subject's parts. Gives {element, pointTo, messageAt}, where pointTo(quote) says whether it was found.
 *
 * quotes:         [{passage, text, start, label, merit}], with `passage` an id and `start` in code points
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
  return {
    words,
    quotesOf: (passage) => byPassage.get(passage.id) ?? [],
    hasHit: (passage) => hits.has(passage.id),
    isMarked: (passage) => hits.has(passage.id) || byPassage.has(passage.id),
  };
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
