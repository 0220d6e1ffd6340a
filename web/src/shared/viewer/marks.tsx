// The marks on a subject: its evidence, and the words that were searched for.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ShownPassage, ShownSubject } from "../../records";
import { Chip, withMerit } from "../components";
import { Hits, hitSpans } from "../search";
import { type Quote, passageIdOf, passagesOf, placeOf, textsOf } from "./evidence";
import { type MarkedSpan, type Span, cutAtSpans } from "./spans";

const MOST_PASSAGES_WITH_HITS = 20;

/** Quotes are told apart by value, so a page may make them anew at each render. */
export const keyOf = ({ evidence, label }: Quote) => `${label}\n${evidence.Image} ${placeOf(evidence)}`;

/** Which passages have quotes or search hits. Those are drawn at once, however long their list. */
export function marksOn(subject: ShownSubject, quotes: Quote[], terms: string[]) {
  const byPassage = Map.groupBy(quotes, (quote) => passageIdOf(quote.evidence));
  const holdsAWord = (passage: ShownPassage) => textsOf(passage).some((text) => hitSpans(text, terms).length);
  const hits = new Set(terms.length ? passagesOf(subject).filter(holdsAWord).slice(0, MOST_PASSAGES_WITH_HITS) : []);
  const quotesOf = ({ ID, Holds = [] }: ShownPassage) => [ID, ...Holds].flatMap((id) => byPassage.get(id) ?? []);
  return {
    quotes,
    terms,
    quotesOf,
    hasHit: (passage: ShownPassage) => hits.has(passage),
    isMarked: (passage: ShownPassage) => hits.has(passage) || quotesOf(passage).length > 0,
  };
}

export type Marks = ReturnType<typeof marksOn> & { isUnfolded?: boolean; linkedMessages?: number[] };

export const MarksContext = createContext<Marks>(marksOn({ Parts: [] }, [], []));
export const useMarks = () => useContext(MarksContext);

/** The key of the quote that was last jumped to. It has a context of its own, so that a jump redraws only marks. */
export const ActiveQuote = createContext<string | null>(null);

export function Marked({ text, stretch, spans }: { text: string; stretch: Span; spans: MarkedSpan[] }) {
  const pieces = cutAtSpans(text, stretch, spans);
  return <>{pieces.map((piece) => (piece.over.length ? <Mark {...piece} /> : piece.text))}</>;
}

/** A tool's, file's or image's name. It is what a quote with no span cites. */
export function MarkedName({ name, quotes, terms = [] }: { name: string; quotes: Quote[]; terms?: string[] }) {
  const over = quotes.filter(({ evidence }) => evidence.Start == null).map((quote) => ({ quote }));
  return over.length ? <Mark text={name} over={over} /> : <Hits text={name} terms={terms} />;
}

export const exceptImages = (quotes: Quote[]) => quotes.filter(({ evidence }) => evidence.Image == null);

/** Tells that evidence lies within a closed fold. */
export function EvidenceChip({ quotes }: { quotes: Quote[] }) {
  return quotes.length ? <Chip merit={worstMerit(quotes)}>Evidence</Chip> : null;
}

/** `data-quotes` has the places of its quotes among the viewer's. Where they overlap, the worst gives the colour. */
function Mark({ text, over }: { text: string; over: { quote?: Quote }[] }) {
  const all = useMarks().quotes;
  const active = useContext(ActiveQuote);
  const quotes = over.flatMap((span) => span.quote ?? []);
  if (!quotes.length) return <mark class="hit">{text}</mark>;

  const classes = [
    "quoted",
    quotes.length < over.length && "hit",
    quotes.some((quote) => keyOf(quote) === active) && "active",
  ];
  return (
    <mark
      {...withMerit(worstMerit(quotes), classes.filter(Boolean).join(" "))}
      title={[...new Set(quotes.map((quote) => quote.label))].join("\n")}
      data-quotes={quotes.map((quote) => all.indexOf(quote)).join(" ")}
    >
      {text}
    </mark>
  );
}

function worstMerit(quotes: Quote[]): number | null {
  const merits = quotes.flatMap((quote) => quote.merit ?? []);
  return merits.length ? Math.min(...merits) : null;
}
