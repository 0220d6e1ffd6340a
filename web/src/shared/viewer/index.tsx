// The subject viewer. It knows nothing of the page around it, and a page may have several.
//
//   const link = useViewerLink();
//   <Viewer subject={subject} quotes={quotes} link={link} />
//   <QuoteButton quote={quotes[0]} link={link} />
import "./viewer.css";

import { useMemo, useState } from "preact/hooks";
import type { ShownSubject, ShownTexts } from "../../records";
import { Notice, goTo, isSelectingText, withMerit } from "../components";
import { plural } from "../format";
import { Hits } from "../search";
import { Conversation } from "./conversation";
import { type Quote, stretchesOf, whereOf } from "./evidence";
import { FileTree } from "./file-tree";
import { LongList } from "./long-list";
import { ActiveQuote, MarksContext, keyOf, marksOn, useMarks } from "./marks";
import { Passage } from "./passage";

const ABRIDGED = "This is too large for the page, which keeps its start, its end and what surrounds the evidence.";
const NONE: never[] = [];

/** Joins one viewer to the buttons that lead into it. Until the viewer is drawn, they do nothing. */
export class ViewerLink {
  viewer: { element: HTMLElement; quotes: Quote[]; activate: (key: string) => void } | null = null;
  readonly buttons = new Map<string, HTMLElement>();

  goToQuote(quote: Quote): void {
    if (!this.viewer) return;
    const key = keyOf(quote);
    const index = this.viewer.quotes.findIndex((each) => keyOf(each) === key);
    const mark = this.viewer.element.querySelector<HTMLElement>(`mark[data-quotes~="${index}"]`);
    this.viewer.activate(key);
    if (!mark) return;
    let fold: HTMLDetailsElement | null | undefined = mark.closest("details");
    for (; fold; fold = fold.parentElement?.closest("details")) fold.open = true;
    goTo(mark, "center");
    mark.closest("figure")?.scrollIntoView({ block: "nearest" });
  }

  /** For one of the viewer's `linkedMessages`. */
  goToMessage(number: number): void {
    const message = this.viewer?.element.querySelector<HTMLElement>(`[data-message="${number}"]`);
    if (message) goTo(message);
  }
}

export const useViewerLink = () => useMemo(() => new ViewerLink(), []);

interface Props {
  /** Another object is another subject, which starts with its folds closed again. */
  subject: ShownSubject;
  quotes?: Quote[];
  /** To be marked wherever they stand. */
  terms?: string[];
  /** Messages that are drawn however long the conversation is. */
  linkedMessages?: number[];
  /** Texts are whole and folds are open from the start, which is slow for a large subject. */
  isUnfolded?: boolean;
  link?: ViewerLink;
}

export const Viewer = (props: Props) => <SubjectView key={props.subject} {...props} />;

function SubjectView({ subject, quotes = NONE, terms = NONE, linkedMessages, isUnfolded, link }: Props) {
  const [active, activate] = useState<string | null>(null);
  const parts = useMemo(
    () => (
      <MarksContext.Provider value={{ ...marksOn(subject, quotes, terms), linkedMessages, isUnfolded }}>
        {subject.Parts.map((part) => (
          <Part part={part} />
        ))}
      </MarksContext.Provider>
    ),
    [subject, quotes, terms, linkedMessages, isUnfolded],
  );

  /** From a mark back to its quote's button. Of several quotes, it is the one that led here. */
  function goBack(event: Event) {
    const indexes = (event.target as HTMLElement).dataset.quotes?.split(" ") ?? [];
    const keys = indexes.flatMap((index) => quotes[Number(index)] ?? []).map(keyOf);
    const key = keys.find((each) => each === active) ?? keys[0];
    if (!key || isSelectingText()) return;
    activate(key);
    const button = link?.buttons.get(key);
    if (!button) return;
    event.preventDefault();
    goTo(button, "center");
  }

  return (
    <div
      class="viewer"
      ref={(element) => void (link && (link.viewer = element && { element, quotes, activate }))}
      onClick={(click) => (click.target as Element).closest("summary") || goBack(click)}
      onKeyDown={(press) => press.key === "Enter" && goBack(press)}
    >
      <ActiveQuote.Provider value={active}>{parts}</ActiveQuote.Provider>
    </div>
  );
}

/** A quote, with where it lies. It leads to its mark in the viewer, and the mark leads back. */
export function QuoteButton({ quote, link }: { quote: Quote; link?: ViewerLink }) {
  const where = whereOf(quote.evidence);
  return (
    <button
      {...withMerit(quote.merit, "quote")}
      title="Show in the subject"
      ref={(button) => void (button && link?.buttons.set(keyOf(quote), button))}
      onClick={() => link?.goToQuote(quote)}
    >
      {where && <span class="where muted">{where === quote.evidence.Quote ? "File" : where}</span>}
      <span class="text">{quote.evidence.Quote}</span>
    </button>
  );
}

function Part({ part }: { part: ShownSubject["Parts"][number] }) {
  return (
    <section class={part.IsJudged ? "part judged" : "part context"}>
      <h3>
        {part.Label}
        {part.Kind === "Conversation" && <span class="count">{plural(part.Count, "message")}</span>}
      </h3>
      {part.IsAbridged && <Notice>{ABRIDGED}</Notice>}
      {part.Kind === "Texts" && <Texts part={part} />}
      {part.Kind === "Conversation" && <Conversation part={part} />}
      {part.Kind === "Files" && <FileTree part={part} />}
      {part.Kind === "Unread" && <Unread part={part} />}
    </section>
  );
}

function Texts({ part }: { part: ShownTexts }) {
  return part.Passages.map((passage) => (
    <>
      {passage.Name && <h4 class="caption">{passage.Name}</h4>}
      <Passage passage={passage} />
    </>
  ));
}

function Unread({ part }: { part: ShownTexts }) {
  const { terms, hasHit } = useMarks();
  return (
    <div class="notice unread">
      <p>This could not be read, so it is not shown here and no judge sees it.</p>
      <LongList
        items={part.Passages}
        noun="place"
        isWanted={hasHit}
        draw={({ Name: place, Text: reason }) => (
          <p>
            <b>
              <Hits text={place ?? ""} terms={terms} />
            </b>
            <br />
            <Hits
              text={stretchesOf(reason)
                .map((stretch) => stretch.Text)
                .join("…")}
              terms={terms}
            />
          </p>
        )}
      />
    </div>
  );
}
