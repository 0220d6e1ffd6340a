// What was said of a subject, beside the subject. A quote leads to its mark there, and the mark leads back.
import "./reasons.css";

import type { ComponentChildren } from "preact";
import type { ShownSubject } from "../records";
import { QuoteButton, Viewer, type ViewerLink } from "./viewer";
import type { Quote } from "./viewer/evidence";

interface BesideProps {
  /** What the reasons are, for a screen reader. */
  label: string;
  subject: ShownSubject | null;
  /** The words that stand in place of a subject that the page lacks. */
  lacking: string;
  quotes: Quote[];
  link: ViewerLink;
  children: ComponentChildren;
}

export function BesideSubject({ label, subject, lacking, quotes, link, children }: BesideProps) {
  return (
    <div class="beside-subject">
      <section class="reasons" tabIndex={0} aria-label={label}>
        {children}
      </section>
      <section class="subject" tabIndex={0} aria-label="The subject">
        {subject ? <Viewer subject={subject} quotes={quotes} link={link} /> : <p class="muted">{lacking}</p>}
      </section>
    </div>
  );
}

interface OpinionProps {
  title: string;
  chip: ComponentChildren;
  description?: string | null;
  rationale: string | null;
  quotes: Quote[];
  link: ViewerLink;
  tone?: string;
}

/** One answer, with its reason and evidence. */
export function OpinionCard({ title, chip, description, rationale, quotes, link, tone = "" }: OpinionProps) {
  return (
    <article class={`tile reason opinion ${tone}`}>
      <header class="chips">
        <h4>{title}</h4>
        {chip}
      </header>
      {description && <p class="text muted small">{description}</p>}
      {rationale && <p class="text">{rationale}</p>}
      {!rationale && !quotes.length && <p class="muted small">No reason given.</p>}
      {quotes.map((quote) => (
        <QuoteButton quote={quote} link={link} />
      ))}
    </article>
  );
}
