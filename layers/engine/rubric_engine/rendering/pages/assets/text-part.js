// A passage that is text, with its quotes and search hits marked and its long stretches folded.
"use strict";

const MOST_UNFOLDED_AT_ONCE = 100_000;

/** For each text node of a passage: {passage, start}, with `start` in JavaScript's units within its stretch. */
const placesOfText = new WeakMap();

/** What the page holds of a passage's text, as {start, text, leftOutAfter}. */
const stretchesOf = (passage) => passage.stretches ?? (passage.text == null ? [] : [{ start: 0, text: passage.text }]);
const absence = (words) => make("span", { className: "left-out" }, words);
const leftOut = (things) => absence(`${things} left out of this page`);

function textPart({ passages }, marks) {
  const caption = (passage) => passage.caption && make("h4", { className: "caption" }, passage.caption);
  return passages.map((passage) => [caption(passage), passageView(passage, marks)]);
}

function passageView(passage, marks) {
  if (passage.hash) return imageView(passage, marks.quotesOf(passage));
  if (passage.pages) return pagedText(passage, marks);
  return textView(stretchesOf(passage).map((stretch) => withSpans(stretch, passage, marks)), passage, marks);
}

function withSpans({ text, start, leftOutAfter }, passage, marks) {
  const spans = [...quoteSpans(text, marks.quotesOf(passage), start), ...wordSpans(text, marks.words)];
  return { text, spans, leftOutAfter };
}

function textView(pieces, passage, marks) {
  const nodes = pieces.map((piece) => [
    markedText(piece, passage, marks),
    piece.leftOutAfter && leftOut(plural(piece.leftOutAfter, "character")),
  ]);
  const emptiness = passage.text === "" && make("i", { className: "muted" }, "This is empty.");
  return make("div", { className: "text" }, emptiness || nodes);
}

/** `from` is where the text starts in its stretch. */
function markedText({ text, spans, from = 0 }, passage, marks) {
  const placed = (piece) => {
    const node = new Text(piece.text);
    placesOfText.set(node, { passage, start: from + piece.start });
    return markedPiece({ text: node, over: piece.over });
  };
  const marked = ({ start, end }) => cutAtSpans(text, start, end, spans).map(placed);
  if (marks.isUnfolded) return inBlocks(text, { start: 0, end: text.length }, marked);
  const stretches = foldedStretches(text, spans);
  return stretches.map((stretch) => (stretch.isFolded ? foldButton(text, stretch, marked) : marked(stretch)));
}

/** A tool's, file's or image's name. It is what a quote with no span cites. */
function markedName(name, quotes, words = []) {
  const over = quotes.filter((quote) => quote.start == null).map((quote) => ({ quote }));
  return over.length ? markedPiece({ text: name, over }) : withHits(name, words);
}

const exceptImages = (quotes) => quotes.filter((quote) => quote.image == null);

/** A mark keeps its `quotes`, by which the viewer finds it. Where quotes overlap, the worst gives the colour. */
function markedPiece({ text, over }) {
  if (!over.length) return text;
  const quotes = over.map((span) => span.quote).filter(Boolean);
  const mark = make("mark", { quotes }, text);
  mark.classList.toggle("hit", quotes.length < over.length);
  if (!quotes.length) return mark;

  mark.classList.add("quoted");
  mark.title = [...new Set(quotes.map((quote) => quote.label))].join("\n");
  return withMerit(mark, worstMerit(quotes));
}

function worstMerit(quotes) {
  const merits = quotes.map((quote) => quote.merit).filter((merit) => merit != null);
  return merits.length ? Math.min(...merits) : null;
}

/** Tells that evidence lies within a closed fold. */
function quotedSign(quotes) {
  return quotes.length > 0 && withMerit(chip("Evidence", ""), worstMerit(quotes));
}

/** Laying out a million characters takes seconds, so a long stretch opens a piece at a time. */
function foldButton(text, { start, end }, marked) {
  const isLong = end - start > MOST_UNFOLDED_AT_ONCE;
  const stop = isLong ? reach(text, start + MOST_UNFOLDED_AT_ONCE, -1, { characters: 0, lines: 1 }) : end;
  const label = isLong ? `Show the next of ${withCommas(end - start)}` : `Show ${withCommas(end - start)}`;
  const button = make("button", { className: "unfold" }, `${label} more characters`);
  button.onclick = () => {
    const unfolded = make("span", { style: "outline: none" }, inBlocks(text, { start, end: stop }, marked));
    replaceButton(button, unfolded, ...(isLong ? [foldButton(text, { start: stop, end }, marked)] : []));
  };
  return button;
}
