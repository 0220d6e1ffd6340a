// Finding stretches of a text, and choosing those that are shown at first. Offsets here are in JavaScript's own
// units, while those of records count code points.
import type { Quote } from "./evidence";

export interface Span {
  start: number;
  end: number;
}

/** A span with no quote is a word that was searched for. */
export interface MarkedSpan extends Span {
  quote?: Quote;
}

interface Distance {
  characters: number;
  lines: number;
}

const OPENING: Distance = { characters: 600, lines: 10 };
const SURROUNDINGS: Distance = { characters: 140, lines: 2 };
const TOO_SHORT_TO_FOLD: Distance = { characters: 400, lines: 8 };
const LONGEST_WORD = 30;
const LONGEST_BLOCK = 3000;

export const codePointCount = (text: string) => text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
export const splitsACharacter = (text: string, offset: number) => (text.codePointAt(offset - 1) ?? 0) > 0xffff;

/** Converts many offsets in one pass over the text. */
export function codeUnitOffsets(text: string, codePointOffsets: number[]): Map<number, number> {
  const offsets = new Map<number, number>();
  let point = 0;
  let unit = 0;
  for (const wanted of codePointOffsets.toSorted((a, b) => a - b)) {
    for (; point < wanted && unit < text.length; point++) unit += splitsACharacter(text, unit + 1) ? 2 : 1;
    offsets.set(wanted, unit);
  }
  return offsets;
}

/** The text starts at `offset` in its passage. A span that does not hold the quote's own words is left out. */
export function quoteSpans(text: string, quotes: Quote[], offset: number): MarkedSpan[] {
  const starts = quotes.map(({ evidence }) => (evidence.Start ?? -1) - offset);
  const unitOf = codeUnitOffsets(text, starts);
  return quotes.flatMap((quote, index) => {
    const [point, words] = [starts[index] ?? -1, quote.evidence.Quote];
    const start = unitOf.get(point) ?? 0;
    return point >= 0 && text.startsWith(words, start) ? [{ start, end: start + words.length, quote }] : [];
  });
}

/** A stretch of the text, cut wherever a span begins or ends. Each piece lists the spans `over` it. */
export function cutAtSpans(text: string, { start, end }: Span, spans: MarkedSpan[]) {
  const touching = spans.filter((span) => span.start < end && span.end > start);
  const edges = touching.flatMap((span) => [span.start, span.end]).filter((edge) => start < edge && edge < end);
  const cuts = [...new Set([start, ...edges])].sort((a, b) => a - b);
  return cuts.map((from, index) => {
    const to = cuts[index + 1] ?? end;
    return { text: text.slice(from, to), over: touching.filter((span) => span.start <= from && to <= span.end) };
  });
}

/** The whole text, in order. What is not folded is its opening, what surrounds each span, and what was `opened`. */
export function foldedStretches(text: string, spans: Span[], opened: Span[]) {
  const stretches: (Span & { isFolded?: boolean })[] = [];
  let shownFrom = 0;
  let shownTo = reach(text, 0, 1, OPENING);

  function foldUpTo(end: number) {
    const isWorthFolding = reach(text, shownTo, 1, TOO_SHORT_TO_FOLD) < end;
    if (!isWorthFolding) return;
    stretches.push({ start: shownFrom, end: shownTo });
    let start = shownTo;
    for (const span of opened) {
      const stop = Math.min(span.end, end);
      if (span.start > start || stop <= start) continue;
      stretches.push({ start, end: stop });
      start = stop;
    }
    if (start < end) stretches.push({ start, end, isFolded: true });
    shownFrom = end;
  }

  for (const edge of spans.flatMap((span) => [span.start, span.end]).sort((a, b) => a - b)) {
    foldUpTo(reach(text, edge, -1, SURROUNDINGS));
    shownTo = Math.max(shownTo, reach(text, edge, 1, SURROUNDINGS));
  }
  foldUpTo(text.length);
  if (shownFrom < text.length) stretches.push({ start: shownFrom, end: text.length });
  return stretches;
}

/**
 * One long paragraph of mixed scripts or emoji can take a browser a minute to lay out, so a long stretch is cut into
 * blocks, at line ends where it has them.
 */
export function blocksOf(text: string, { start, end }: Span): Span[] {
  const blocks = [];
  let from = start;
  while (end - from > LONGEST_BLOCK) {
    const throughLastLine = text.slice(from, from + LONGEST_BLOCK).lastIndexOf("\n") + 1;
    const to = throughLastLine ? from + throughLastLine : wordStart(text, from + LONGEST_BLOCK);
    blocks.push({ start: from, end: to });
    from = to;
  }
  return [...blocks, { start: from, end }];
}

export const wordStart = (text: string, offset: number) => reach(text, offset, -1, { characters: 0, lines: 1 });

/** The offset that lies so far from `from`, forwards or backwards, without cutting a word. */
function reach(text: string, from: number, step: 1 | -1, { characters, lines }: Distance): number {
  let offset = from;
  let linesPassed = 0;
  for (let passed = 0; passed < characters + LONGEST_WORD; passed++) {
    const next = text[step > 0 ? offset : offset - 1];
    if (next === undefined) return offset;
    if (next === "\n" && ++linesPassed >= lines) return offset;
    if (passed >= characters && /\s/.test(next)) return offset;
    offset += step;
  }
  return splitsACharacter(text, offset) ? offset + step : offset;
}
