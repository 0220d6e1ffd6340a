// Searching rows: a query's terms, which rows hold them all, and where they stand in a text.

const MOST_HITS_OF_A_TERM = 20;
const SNIPPET = { before: 40, after: 160 };

/** A label, and a text. */
export type Source = [string, string | null | undefined];

/** Words, and "quoted phrases". A quote that is still open runs to the end. */
export function termsOf(query: string): string[] {
  const found = query.normalize().matchAll(/["“]([^"”]*)["”]?|\S+/g);
  return [...found].map(([word, phrase]) => (phrase ?? word).trim().replace(/\s+/g, " ")).filter(Boolean);
}

// Only these can change a text's length when it is folded: a letter with marks, and one that has case beyond ASCII.
const MAY_CHANGE_LENGTH = /\P{M}?\p{M}+|(?!\p{ASCII})[\p{Changes_When_Casemapped}\p{Changes_When_NFKC_Casefolded}]/gu;

/** Without case, so that "Straße" is "STRASSE" and "İstanbul" is "istanbul". */
export const folded = (text: string) =>
  text.normalize().toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("i\u0307", "i");
const patternOf = (term: string) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+");

/** What is searched of a row. Make it once. No phrase runs from one source into the next. */
export const haystackOf = (sources: Source[]) => folded(sources.map(([, text]) => text ?? "").join("\0"));

/**
 * The rows that hold every term, in their haystacks or their name. A row whose name is the query comes first, then
 * those whose name holds it, and otherwise they keep their order.
 */
export function searched<Row>(
  rows: Row[],
  query: string,
  nameOf: (row: Row) => string,
  haystacksOf: (row: Row) => string[],
): Row[] {
  const terms = termsOf(query).map(folded);
  if (!terms.length) return rows;
  const whole = terms.join(" ");
  const patterns = terms.map((term) => new RegExp(patternOf(term)));
  const [named, partlyNamed, others]: [Row[], Row[], Row[]] = [[], [], []];
  for (const row of rows) {
    const name = folded(nameOf(row));
    const haystacks = [name, ...haystacksOf(row)];
    if (!patterns.every((pattern) => haystacks.some((each) => pattern.test(each)))) continue;
    (name === whole ? named : name.includes(whole) ? partlyNamed : others).push(row);
  }
  return [...named, ...partlyNamed, ...others];
}

/** For a place in the folded text, the place in the text itself. An end takes in the whole of its letter. */
function unfolding(text: string): (place: number, isEnd: boolean) => number {
  const changes = [...text.matchAll(MAY_CHANGE_LENGTH)]
    .map(({ index, 0: letter }) => ({ index, length: letter.length, foldedLength: folded(letter).length }))
    .filter((each) => each.length !== each.foldedLength);
  return (place, isEnd) => {
    let at = place;
    for (const { index, length, foldedLength } of changes) {
      if (at <= index) break;
      if (at < index + foldedLength) return isEnd ? index + length : index;
      at += length - foldedLength;
    }
    return at;
  };
}

/** The first places at which each term stands, in any case. */
export function hitSpans(text: string, terms: string[]): { start: number; end: number }[] {
  if (!terms.length) return [];
  const haystack = folded(text);
  const spans = [];
  let unfolded;
  for (const term of terms) {
    let hits = 0;
    for (const found of haystack.matchAll(new RegExp(patternOf(folded(term)), "g"))) {
      unfolded ??= unfolding(text);
      spans.push({ start: unfolded(found.index, false), end: unfolded(found.index + found[0].length, true) });
      if (++hits === MOST_HITS_OF_A_TERM) break;
    }
  }
  return spans;
}

/** A text in which the terms are marked. */
export function Hits({ text, terms }: { text: string; terms: string[] }) {
  const pieces = [];
  let drawn = 0;
  for (const { start, end } of hitSpans(text, terms).sort((a, b) => a.start - b.start)) {
    if (end <= drawn) continue;
    pieces.push(text.slice(drawn, start), <mark class="hit">{text.slice(Math.max(start, drawn), end)}</mark>);
    drawn = end;
  }
  return <>{[...pieces, text.slice(drawn)]}</>;
}

/** What surrounds the first place at which the sources hold one of the terms. */
export function snippetOf(sources: Source[], terms: string[]): { label: string; text: string } | null {
  for (const [label, text] of sources) {
    const [hit] = hitSpans(text ?? "", terms);
    if (!text || !hit) continue;
    const line = text.slice(0, hit.start).lastIndexOf("\n") + 1;
    const from = Math.max(line, hit.start - SNIPPET.before);
    const start = from === line ? from : from + text.slice(from, hit.start).search(/(?<=\s)|$/);
    return { label, text: (start ? "…" : "") + text.slice(start, hit.end + SNIPPET.after) };
  }
  return null;
}

export function SearchBox(props: { query: string; hint: string; onInput: (query: string) => void }) {
  return (
    <input
      id="search"
      class="control"
      type="search"
      aria-label="Search"
      placeholder={props.hint}
      value={props.query}
      onInput={(event) => props.onInput(event.currentTarget.value)}
    />
  );
}
