// From selected text to Evidence records, and from those back to highlights. Their offsets count code points.
"use strict";

const LONGEST_QUOTE = 2000;

const lengthOf = (text) => text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
const placeOfEvidence = (evidence) => `${evidence.Start} ${evidence.End} ${passageIdOf(evidence)}`;
const isSameEvidence = (one, other) => placeOfEvidence(one) === placeOfEvidence(other);

/** The text nodes of what is judged, each as {node, passage, start}. An Input or Reference is no evidence. */
function quotableNodes() {
  const found = [];
  for (const part of byId("subject").querySelectorAll(".part.judged")) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      if (placesOfText.has(node)) found.push({ node, ...placesOfText.get(node) });
    }
  }
  return found;
}

/** One record for each message part, file or text that the selection touches. */
function selectedEvidence() {
  const selection = getSelection();
  if (selection.isCollapsed) return [];
  // Firefox splits a selection around what cannot be selected, such as a button that unfolds text.
  const range = selection.getRangeAt(0).cloneRange();
  const last = selection.getRangeAt(selection.rangeCount - 1);
  range.setEnd(last.endContainer, last.endOffset);

  const isSelected = ({ node }) => range.intersectsNode(node) && !node.parentElement.closest("details:not([open])");
  const byPassage = Map.groupBy(quotableNodes().filter(isSelected), (each) => each.passage);
  const records = [...byPassage].map(([passage, pieces]) => {
    const [first, final] = [pieces[0], pieces.at(-1)];
    const start = first.start + (first.node === range.startContainer ? range.startOffset : 0);
    const end = final.start + (final.node === range.endContainer ? range.endOffset : final.node.length);
    return evidenceIn(passage, start, end);
  });
  return records.filter((evidence) => evidence.Quote);
}

/** The span grows to whole characters, and loses the white space at its ends. */
function evidenceIn({ id, text, message, part, name, pages }, start, end) {
  const splitsACharacter = (offset) => text.codePointAt(offset - 1) > 0xffff;
  const from = splitsACharacter(start) ? start - 1 : start;
  const selected = text.slice(from, splitsACharacter(end) ? end + 1 : end);
  const quote = selected.trim();
  const before = lengthOf(text.slice(0, from + selected.length - selected.trimStart().length));
  const span = { Quote: quote, Start: before, End: before + lengthOf(quote) };
  const page = pages?.findLast((section) => section.start <= before).number;
  if (page) span.Page = page;
  if (message != null) return { ...span, Message: message, Part: part };
  return id === "Text" ? span : { ...span, File: name };
}

/** Ranges over as much of the evidence as is drawn. */
function rangesOf(evidence, nodes) {
  const pieces = nodes.filter(({ passage }) => passage.id === passageIdOf(evidence));
  if (!pieces.length) return [];
  const [span] = quoteSpans(pieces[0].passage.text, [{ text: evidence.Quote, start: evidence.Start }], 0);
  const touched = pieces.filter(({ node, start }) => span && start < span.end && start + node.length > span.start);
  return touched.map(({ node, start }) => {
    const range = new Range();
    range.setStart(node, Math.max(0, span.start - start));
    range.setEnd(node, Math.min(node.length, span.end - start));
    return range;
  });
}

/** Highlights change no element, so what the rater has unfolded or selected stays as it is. */
function highlightEvidence(records) {
  const nodes = records.length ? quotableNodes() : [];
  CSS.highlights?.set("evidence", new Highlight(...records.flatMap((evidence) => rangesOf(evidence, nodes))));
}

function scrollToEvidence(evidence) {
  const [range] = rangesOf(evidence, quotableNodes());
  if (!range) return tell("Those words are in a part of the subject that is folded.");
  const holder = range.startContainer.parentElement;
  for (let around = holder.closest("details"); around; around = around.parentElement.closest("details")) {
    around.open = true;
  }
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 3);
}

/** The bar that offers to add what is selected. It remembers the selection, which a tap on the bar would end. */
class QuotingBar {
  #offered = [];
  #isInUse = false;

  /** `onAdd` is called with the records. */
  constructor(onAdd) {
    this.onAdd = onAdd;
    for (const type of ["pointerdown", "focusin"]) {
      addEventListener(type, ({ target }) => {
        this.#isInUse = Boolean(target.closest?.("#quoting, .question"));
        if (!this.#isInUse && !isSelectingText()) this.offer([]);
      });
    }
    document.addEventListener("selectionchange", () => {
      const records = selectedEvidence();
      if (records.length || !this.#isInUse) this.offer(records);
    });
    byId("quote").onclick = () => this.add();
  }

  offer(records) {
    const words = records.map((evidence) => evidence.Quote).join(" … ");
    const isTooLong = lengthOf(words) > LONGEST_QUOTE;
    this.#offered = isTooLong ? [] : records;
    byId("quoting").hidden = !records.length;
    byId("quote").ariaDisabled = isTooLong;
    byId("selected").textContent = isTooLong ? `Select ${withCommas(LONGEST_QUOTE)} characters at most.` : `“${words}”`;
  }

  add() {
    if (isSelectingText()) this.offer(selectedEvidence());
    if (!this.#offered.length) return;
    this.onAdd(this.#offered);
    getSelection().removeAllRanges();
    this.offer([]);
  }
}
