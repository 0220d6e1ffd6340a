// Where evidence lies in a subject, and the evidence that a person selects.
import type { Evidence, ShownPassage, ShownSubject, Stretch } from "../../records";
import { codePointCount, splitsACharacter } from "./spans";

/** Evidence as a page shows it. */
export interface Quote {
  evidence: Evidence;
  /** What it is evidence for, such as "Accuracy: Not met". */
  label: string;
  /** How good that answer is, from 0 to 1, which gives the mark its colour. */
  merit?: number | null;
}

const PAGE_NOUNS: Record<string, string> = { ".pptx": "slide", ".xlsx": "sheet" };

/** `_passage_id` in viewer.py gives the same. */
export function passageIdOf(evidence: Evidence): string {
  if (evidence.Message != null) return `message ${evidence.Message}.${evidence.Part ?? 0}`;
  if (evidence.File != null) return `file ${evidence.File}`;
  if (evidence.Context != null) return `context ${evidence.Context}`;
  return evidence.Image == null ? "Text" : `image ${evidence.Image}`;
}

/** Equal for evidence that cites the same place. */
export const placeOf = (evidence: Evidence) => `${evidence.Start} ${evidence.End} ${passageIdOf(evidence)}`;

/** Such as "report.pdf, page 3", or "" for a subject's own text. `place_of` in feedback.py words it alike. */
export function whereOf({ Message, File, Page, Context }: Evidence): string {
  if (Context != null) return `Context, passage ${Context}`;
  const noun = PAGE_NOUNS[File?.slice(-5).toLowerCase() ?? ""] ?? "page";
  return [Message == null ? File : `Message ${Message}`, Page && `${noun} ${Page}`].filter(Boolean).join(", ");
}

export const passagesOf = (subject: ShownSubject) => subject.Parts.flatMap((part) => part.Passages);

/** What the page holds of a text. */
export function stretchesOf(text: ShownPassage["Text"]): Stretch[] {
  return typeof text === "string" ? [{ Start: 0, Text: text, LeftOutAfter: 0 }] : (text ?? []);
}

/** All of a passage that can be searched. */
export function textsOf(passage: ShownPassage & { Speaker?: string | null }): string[] {
  const texts = [...stretchesOf(passage.Text).map((stretch) => stretch.Text), passage.Name, passage.Speaker];
  return texts.filter((text): text is string => Boolean(text));
}

/**
 * One record for each message part, file or text that the selection touches within the viewer. What is only context,
 * such as an Input, is no evidence, and nor is a text that was cut.
 */
export function selectedEvidence(viewer: Element, subject: ShownSubject): Evidence[] {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return [];
  // Firefox splits a selection around what cannot be selected, such as a button that unfolds text.
  const range = selection.getRangeAt(0).cloneRange();
  const last = selection.getRangeAt(selection.rangeCount - 1);
  range.setEnd(last.endContainer, last.endOffset);

  const spans = new Map<string | undefined, [number, number]>();
  for (const block of viewer.querySelectorAll<HTMLElement>(".part.judged [data-passage]")) {
    if (!range.intersectsNode(block) || block.closest("details:not([open])")) continue;
    const { passage, start, end } = block.dataset;
    const offsetOf = (node: Node, offset: number) => Number(start) + lengthBefore(block, node, offset);
    const from = block.contains(range.startContainer) ? offsetOf(range.startContainer, range.startOffset) : start;
    const to = block.contains(range.endContainer) ? offsetOf(range.endContainer, range.endOffset) : end;
    spans.set(passage, [spans.get(passage)?.[0] ?? Number(from), Number(to)]);
  }
  return passagesOf(subject).flatMap((passage) => {
    const span = spans.get(passage.ID);
    const evidence = span && typeof passage.Text === "string" ? evidenceIn(passage, passage.Text, ...span) : null;
    return evidence?.Quote ? [evidence] : [];
  });
}

function lengthBefore(block: Element, node: Node, offset: number): number {
  const before = new Range();
  before.setStart(block, 0);
  before.setEnd(node, offset);
  return before.toString().length;
}

/** The span grows to whole characters, and loses the white space at its ends. */
function evidenceIn(
  passage: ShownPassage & { Message?: number; Part?: number },
  text: string,
  start: number,
  end: number,
): Evidence {
  const from = splitsACharacter(text, start) ? start - 1 : start;
  const selected = text.slice(from, splitsACharacter(text, end) ? end + 1 : end);
  const quote = selected.trim();
  const before = codePointCount(text.slice(0, from + selected.length - selected.trimStart().length));
  const span: Evidence = { Quote: quote, Start: before, End: before + codePointCount(quote) };
  const page = passage.Document?.Sections.findLast((section) => section.Start <= before)?.Number;
  if (page) span.Page = page;
  if (passage.Message != null) return { ...span, Message: passage.Message, Part: passage.Part };
  return passage.ID === "Text" ? span : { ...span, File: passage.Name };
}
