// One passage: an image, a document page by page, or a text with its marks and with its long stretches folded.
import { useState } from "preact/hooks";
import type { ShownDocument, ShownImage, ShownPassage, ShownSection } from "../../records";
import { withCommas } from "../format";
import { hitSpans } from "../search";
import { stretchesOf } from "./evidence";
import { LeftOut, LongList, useFocusInPlace } from "./long-list";
import { Marked, type Marks, useMarks } from "./marks";
import { Figure } from "./picture";
import * as spans from "./spans";

const MOST_UNFOLDED_AT_ONCE = 100_000;

/** A stretch, or as much of it as lies in one section of a document, in which case it starts at `from`. */
interface Piece {
  text: string;
  from: number;
  marked: spans.MarkedSpan[];
  leftOutAfter: number;
}

type Section = ShownSection & { pieces: Piece[] };

export function Passage({ passage }: { passage: ShownPassage }) {
  const marks = useMarks();
  const { Image: image, Document: paged } = passage;
  if (image) return <Figure hash={image.Hash} number={image.Number} quotes={marks.quotesOf(passage)} />;
  if (paged) return <Pages passage={passage} paged={paged} />;
  return <Text passage={passage} pieces={piecesOf(passage, marks)} />;
}

function piecesOf(passage: ShownPassage, { quotesOf, terms }: Marks) {
  return stretchesOf(passage.Text).map(({ Text: text, Start: start, LeftOutAfter: leftOutAfter }) => {
    const marked = [...spans.quoteSpans(text, quotesOf(passage), start), ...hitSpans(text, terms)];
    return { text, start, from: 0, marked, leftOutAfter };
  });
}

function Text({ passage, pieces }: { passage: ShownPassage; pieces: Piece[] }) {
  return (
    <div class="text">
      {passage.Text === "" && <i class="muted">This is empty.</i>}
      {pieces.map((piece) => (
        <>
          <FoldedText passageId={passage.ID} {...piece} />
          <LeftOut count={piece.leftOutAfter} noun="character" />
        </>
      ))}
    </div>
  );
}

/** Each block says where it lies in its passage, for `selectedEvidence`. */
function FoldedText({ passageId, text, from, marked }: Piece & { passageId: string }) {
  const { isUnfolded } = useMarks();
  const [opened, setOpened] = useState<spans.Span[]>([]);
  const keepFocusAt = useFocusInPlace();

  function shown(stretch: spans.Span) {
    return spans.blocksOf(text, stretch).map((block, _, all) => (
      <span
        key={block.start}
        class={all.length > 1 ? "text-block" : undefined}
        data-passage={passageId}
        data-start={from + block.start}
        data-end={from + block.end}
      >
        <Marked text={text} stretch={block} spans={marked} />
      </span>
    ));
  }

  /** Laying out a million characters takes seconds, so a long stretch opens a piece at a time. */
  function folded({ start, end }: spans.Span) {
    const isLong = end - start > MOST_UNFOLDED_AT_ONCE;
    const next = { start, end: isLong ? spans.wordStart(text, start + MOST_UNFOLDED_AT_ONCE) : end };
    return (
      <button
        key={`folded ${start}`}
        class="unfold"
        onClick={({ currentTarget }) => {
          keepFocusAt(currentTarget);
          setOpened([...opened, next]);
        }}
      >
        {`Show ${isLong ? "the next of " : ""}${withCommas(end - start)} more characters`}
      </button>
    );
  }

  if (isUnfolded) return <>{shown({ start: 0, end: text.length })}</>;
  const stretches = spans.foldedStretches(text, marked, opened);
  return <>{stretches.flatMap((stretch) => (stretch.isFolded ? folded(stretch) : shown(stretch)))}</>;
}

/** Each page's pictures follow its text. */
function Pages({ passage, paged }: { passage: ShownPassage; paged: ShownDocument }) {
  const marks = useMarks();
  const quotesOf = (image: ShownImage) =>
    marks.quotesOf(passage).filter((each) => each.evidence.Image === image.Number);
  const isMarked = ({ pieces, Images }: Section) =>
    pieces.some((piece) => piece.marked.length) || Images.some((image) => quotesOf(image).length);
  const isHeld = ({ pieces, Images }: Section) => typeof passage.Text === "string" || pieces.length + Images.length > 0;
  const sectionView = ({ Heading, pieces, Images }: Section) => (
    <>
      {Heading && <h4 class="caption">{Heading}</h4>}
      {pieces.some((piece) => piece.text.trim() || piece.leftOutAfter) && <Text passage={passage} pieces={pieces} />}
      {Images.map((image) => (
        <Figure hash={image.Hash} number={image.Number} quotes={quotesOf(image)} />
      ))}
    </>
  );

  const pages = pagesOf(sectionsOf(passage, paged, marks));
  return (
    <div class={`document of-${paged.PageNoun}s`}>
      <LongList
        items={pages.filter((page) => page.sections.some(isHeld))}
        count={pages.length}
        indexOf={(page) => page.index}
        noun={paged.PageNoun}
        isWanted={(page) => page.sections.some(isMarked)}
        draw={(page) => <div class="document-page">{page.sections.map(sectionView)}</div>}
      />
    </div>
  );
}

/** Spans are found in the whole text, since a quote may run over a page's end. */
function sectionsOf(passage: ShownPassage, paged: ShownDocument, marks: Marks): Section[] {
  const sections = paged.Sections.map((section): Section => ({ ...section, pieces: [] }));
  for (const { text, start, marked, leftOutAfter } of piecesOf(passage, marks)) {
    const starts = sections.map((section) => Math.max(0, section.Start - start));
    const unitOf = spans.codeUnitOffsets(text, starts);
    const edges = starts.map((each) => unitOf.get(each));
    sections.forEach((section, index) => {
      const [from = 0, to = text.length] = edges.slice(index, index + 2);
      if (from === to) return;
      section.pieces.push({
        text: text.slice(from, to),
        from,
        marked: marked
          .filter((span) => span.start < to && span.end > from)
          .map((span) => ({ ...span, start: Math.max(span.start, from) - from, end: Math.min(span.end, to) - from })),
        leftOutAfter: to === text.length ? leftOutAfter : 0,
      });
    });
  }
  return sections;
}

function pagesOf(sections: Section[]) {
  const pages: { index: number; sections: Section[] }[] = [];
  for (const section of sections) {
    const current = pages.at(-1)?.sections;
    if (section.Number && current?.[0]?.Number === section.Number) current.push(section);
    else pages.push({ index: pages.length, sections: [section] });
  }
  return pages;
}
