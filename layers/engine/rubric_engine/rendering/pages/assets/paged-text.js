// A document, page by page, with each page's pictures after its text. A page may have several sections.
"use strict";

function pagedText(passage, marks) {
  const quotes = marks.quotesOf(passage);
  const quotesOfImage = ({ image }) => quotes.filter((quote) => quote.image === image);
  const isMarked = ({ pieces, images }) =>
    pieces.some((piece) => piece.spans.length) || images.some((image) => quotesOfImage(image).length);
  const sectionView = ({ heading, pieces, images }) => [
    heading && make("h4", { className: "caption" }, heading),
    pieces.some((piece) => piece.text.trim() || piece.leftOutAfter) && textView(pieces, passage, marks),
    images.map((image) => imageView(image, quotesOfImage(image))),
  ];

  const pages = pagesOf(sectionsOf(passage, marks));
  const isHeld = ({ sections }) => !passage.stretches || sections.some((each) => each.pieces[0] || each.images[0]);
  const isWanted = ({ sections }) => sections.some(isMarked);
  const draw = ({ sections }) => make("div", { className: "document-page" }, sections.map(sectionView));
  const list = longList(pages.filter(isHeld), { count: pages.length, noun: passage.pageNoun, isWanted, draw });
  return make("div", { className: `document of-${passage.pageNoun}s` }, list);
}

/** Each with its `pieces` of the text. Spans are found in the whole text, since a quote may run over a page's end. */
function sectionsOf(passage, marks) {
  const sections = passage.pages.map((section) => ({ images: [], ...section, pieces: [] }));
  for (const stretch of stretchesOf(passage)) {
    const { text, spans, leftOutAfter } = withSpans(stretch, passage, marks);
    const starts = sections.map((section) => Math.max(0, section.start - stretch.start));
    const unitOf = codeUnitOffsets(text, starts);
    sections.forEach((section, index) => {
      const [from, to] = [unitOf.get(starts[index]), unitOf.get(starts[index + 1]) ?? text.length];
      if (from === to) return;
      const within = spans
        .filter((span) => span.start < to && span.end > from)
        .map((span) => ({ ...span, start: Math.max(span.start, from) - from, end: Math.min(span.end, to) - from }));
      const isLast = to === text.length;
      section.pieces.push({ text: text.slice(from, to), from, spans: within, leftOutAfter: isLast && leftOutAfter });
    });
  }
  return sections;
}

function pagesOf(sections) {
  const pages = [];
  for (const section of sections) {
    const current = pages.at(-1)?.sections;
    if (section.number && section.number === current?.[0].number) current.push(section);
    else pages.push({ index: pages.length, sections: [section] });
  }
  return pages;
}
