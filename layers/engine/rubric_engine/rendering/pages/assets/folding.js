// Which stretches of a long text are shown at first: its opening, and what surrounds each span.
"use strict";

const OPENING = { characters: 600, lines: 10 };
const SURROUNDINGS = { characters: 140, lines: 2 };
const TOO_SHORT_TO_FOLD = { characters: 400, lines: 8 };
const LONGEST_WORD = 30;
const LONGEST_BLOCK = 3000;

/** The whole text as stretches of {start, end, isFolded}, in order. */
function foldedStretches(text, spans) {
  const edges = spans.flatMap((span) => [span.start, span.end]).sort((a, b) => a - b);
  const stretches = [];
  let shownFrom = 0;
  let shownTo = reach(text, 0, 1, OPENING);

  function foldUpTo(end) {
    const isWorthFolding = reach(text, shownTo, 1, TOO_SHORT_TO_FOLD) < end;
    if (!isWorthFolding) return;
    stretches.push({ start: shownFrom, end: shownTo, isFolded: false }, { start: shownTo, end, isFolded: true });
    shownFrom = end;
  }

  for (const edge of edges) {
    foldUpTo(reach(text, edge, -1, SURROUNDINGS));
    shownTo = Math.max(shownTo, reach(text, edge, 1, SURROUNDINGS));
  }
  foldUpTo(text.length);
  return [...stretches, { start: shownFrom, end: text.length, isFolded: false }];
}

/**
 * Nodes for a stretch, with `draw` giving those of each piece. One long paragraph of mixed scripts or emoji can take
 * a browser a minute to lay out, so a long stretch is cut into blocks, at line ends where it has them.
 */
function inBlocks(text, { start, end }, draw) {
  if (end - start <= LONGEST_BLOCK) return draw({ start, end });
  const blocks = [];
  for (let from = start; from < end; ) {
    const limit = from + LONGEST_BLOCK;
    const throughLastLine = text.slice(from, limit).lastIndexOf("\n") + 1;
    const cut = throughLastLine ? from + throughLastLine : reach(text, limit, -1, { characters: 0, lines: 1 });
    const to = limit >= end ? end : cut;
    blocks.push(make("span", { style: "display: block" }, draw({ start: from, end: to })));
    from = to;
  }
  return blocks;
}

/** The offset that lies so far from `from`, forwards (step 1) or backwards (-1), without cutting a word. */
function reach(text, from, step, { characters, lines }) {
  let offset = from;
  let linesPassed = 0;
  for (let passed = 0; passed < characters + LONGEST_WORD; passed++) {
    const next = text[step > 0 ? offset : offset - 1];
    if (next === undefined) return offset;
    if (next === "\n" && ++linesPassed >= lines) return offset;
    if (passed >= characters && /\s/.test(next)) return offset;
    offset += step;
  }
  const splitsACharacter = text.codePointAt(offset - 1) > 0xffff;
  return splitsACharacter ? offset + step : offset;
}
