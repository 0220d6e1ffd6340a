// Finding stretches of a text. A span is {start, end} in JavaScript's own units, with its `quote` if it has one.
"use strict";

const MOST_HITS_OF_A_WORD = 20;

/**
 * A quote's offsets count code points, as does `offset`, at which the text starts in its passage.
 * A span that does not hold the quote's own words is left out.
 */
function quoteSpans(text, quotes, offset) {
  const located = quotes.filter((quote) => quote.start != null && quote.start >= offset);
  const unitOf = codeUnitOffsets(text, located.map((quote) => quote.start - offset));
  const startOf = (quote) => unitOf.get(quote.start - offset);
  return located
    .map((quote) => ({ start: startOf(quote), end: startOf(quote) + quote.text.length, quote }))
    .filter(({ start, end, quote }) => text.slice(start, end) === quote.text);
}

function codeUnitOffsets(text, pointOffsets) {
  const offsets = new Map();
  let point = 0;
  let unit = 0;
  for (const wanted of pointOffsets.toSorted((a, b) => a - b)) {
    for (; point < wanted && unit < text.length; point++) unit += text.codePointAt(unit) > 0xffff ? 2 : 1;
    offsets.set(wanted, unit);
  }
  return offsets;
}

/** The first places at which each word stands, in any case. */
function wordSpans(text, words) {
  const spans = [];
  for (const word of words) {
    const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
    let hits = 0;
    for (const found of text.matchAll(pattern)) {
      spans.push({ start: found.index, end: found.index + found[0].length });
      if (++hits === MOST_HITS_OF_A_WORD) break;
    }
  }
  return spans;
}

/** The text from `start` to `end`, cut wherever a span begins or ends. Each piece lists the spans `over` it. */
function cutAtSpans(text, start, end, spans) {
  const touching = spans.filter((span) => span.start < end && span.end > start);
  const edges = touching.flatMap((span) => [span.start, span.end]).filter((edge) => start < edge && edge < end);
  const cuts = [...new Set([start, end, ...edges])].sort((a, b) => a - b);
  return cuts.slice(1).map((to, index) => {
    const from = cuts[index];
    const over = touching.filter((span) => span.start <= from && to <= span.end);
    return { text: text.slice(from, to), start: from, over };
  });
}

/** Nodes for a text in which the words searched for are marked. */
function withHits(text, words) {
  const pieces = cutAtSpans(text, 0, text.length, wordSpans(text, words));
  return pieces.map((piece) => (piece.over.length ? make("mark", { className: "hit" }, piece.text) : piece.text));
}
