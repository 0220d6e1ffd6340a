// Two answers side by side, stacked on a phone, with what they share shown once and the reasons below them.
//
//   <Pair sides={[{ title: "Before", subject }, { title: "After", subject }]} criteria={criteria} />
//
// A comparison gives a criterion one reason for each side. A preference gives it one for each order, which may quote
// either side. With no criteria, it is the two answers alone.
import "./pair.css";

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Evidence, ShownSubject } from "../records";
import { Notice } from "./components";
import { QuoteButton, Viewer, type ViewerLink, useViewerLink } from "./viewer";
import { type Quote, passageIdOf, passagesOf } from "./viewer/evidence";

export type SideIndex = 0 | 1;

export interface Side {
  title: string;
  /** The same object from one render to the next, or its folds close. */
  subject: ShownSubject | null;
  /** The words that stand in place of a subject that the page lacks. */
  lacking?: string;
  /** Beside the title. */
  chips?: ComponentChildren;
  /** Between the title and the subject, such as a notice. */
  note?: ComponentChildren;
}

export interface Reason {
  /** Unlike that of the criterion's other reasons. */
  title: string;
  /** The side that it is about, if it is about one. Quotes from any other are captioned with their side's title. */
  side?: SideIndex;
  chips?: ComponentChildren;
  rationale?: string | null;
  /** Below the rationale. */
  note?: ComponentChildren;
  /** Evidence with no `side` is from the reason's own, or from what both share. `merit` colours its mark. */
  evidence?: { evidence: Evidence; side?: SideIndex | null; merit?: number | null }[];
}

export interface PairCriterion {
  name: string;
  chips?: ComponentChildren;
  description?: string | null;
  /** Shown as a notice, such as why there is no result. */
  caution?: string | null;
  /** They fill two columns, and one with a `side` stands below it. */
  reasons: Reason[];
}

interface Props {
  sides: [Side, Side];
  criteria?: PairCriterion[];
  /** To be marked wherever they stand in the subjects. */
  terms?: string[];
  isUnfolded?: boolean;
  /** Below the criteria. */
  children?: ComponentChildren;
}

/** One of the three viewers: the two sides', and that of what they share. */
type Pane = SideIndex | 2;
const SHARED = 2;

export function Pair({ sides, criteria = [], terms, isUnfolded, children }: Props) {
  const [one, other] = [sides[0].subject, sides[1].subject];
  const subjects = useMemo(() => withSharedApart(one, other), [one, other]);
  const links = [useViewerLink(), useViewerLink(), useViewerLink()] as const;

  const sharedPassages = new Set(subjects[SHARED] ? passagesOf(subjects[SHARED]).map((each) => each.ID) : []);
  const quotesOf = (criterion: PairCriterion, reason: Reason) =>
    (reason.evidence ?? []).map(({ evidence, side, merit }) => {
      const pane: Pane = sharedPassages.has(passageIdOf(evidence)) ? SHARED : (side ?? reason.side ?? 0);
      const from = pane === SHARED || pane === reason.side ? null : sides[pane].title;
      return { evidence, merit, label: `${criterion.name}: ${reason.title}`, pane, from, link: links[pane] };
    });
  const quotes = criteria.flatMap((criterion) => criterion.reasons.flatMap((reason) => quotesOf(criterion, reason)));

  function viewer(pane: Pane) {
    const subject = subjects[pane];
    const marked = quotes.filter((quote) => quote.pane === pane);
    const optional = { terms, isUnfolded, quotes: marked.length ? marked : undefined };
    return subject && <Viewer subject={subject} link={links[pane]} {...optional} />;
  }

  return (
    <div class="pair">
      {subjects[SHARED] && (
        <section class="pair-shared" tabIndex={0} aria-label="What both share">
          {viewer(SHARED)}
        </section>
      )}
      <div class="pair-sides">
        {sides.map((side, index) => (
          <section class="pair-side" aria-label={side.title}>
            <header class="chips">
              <h4 class="text">{side.title}</h4>
              {side.chips}
            </header>
            <div class="pair-subject" tabIndex={0}>
              {side.note}
              {viewer(index as SideIndex) ?? <p class="muted">{side.lacking}</p>}
            </div>
          </section>
        ))}
      </div>
      {criteria.map((criterion) => (
        <section class="pair-criterion" key={criterion.name}>
          <header class="chips">
            <h4 class="text">{criterion.name}</h4>
            {criterion.chips}
          </header>
          {criterion.description && <p class="text muted small">{criterion.description}</p>}
          {criterion.caution && <Notice>{criterion.caution}</Notice>}
          {criterion.reasons.map((reason) => (
            <ReasonCard reason={reason} quotes={quotesOf(criterion, reason)} />
          ))}
        </section>
      ))}
      {children}
    </div>
  );
}

/** Each side's own parts, and then those that neither is judged on and that are the same in both. */
function withSharedApart(one: ShownSubject | null, other: ShownSubject | null) {
  const givenTo = (subject: ShownSubject | null) =>
    subject?.Parts.filter((part) => !part.IsJudged && part.Kind === "Texts") ?? [];
  const others = new Set(givenTo(other).map((part) => JSON.stringify(part)));
  const shared = givenTo(one).filter((part) => others.has(JSON.stringify(part)));
  const labels = new Set(shared.map((part) => part.Label));
  const own = (subject: ShownSubject | null) =>
    subject && { Parts: subject.Parts.filter((part) => !labels.has(part.Label)) };
  return [own(one), own(other), shared.length ? { Parts: shared } : null] as const;
}

type LinkedQuote = Quote & { from: string | null; link: ViewerLink };

function ReasonCard({ reason, quotes }: { reason: Reason; quotes: LinkedQuote[] }) {
  return (
    <article class="tile reason pair-reason" data-side={reason.side}>
      <header class="chips">
        <h5 class="text">{reason.title}</h5>
        {reason.chips}
      </header>
      {reason.rationale && <p class="text">{reason.rationale}</p>}
      {!reason.rationale && !reason.note && !quotes.length && <p class="muted small">No reason given.</p>}
      {reason.note}
      {quotes.map((quote, index) => (
        <>
          {quote.from && quote.from !== quotes[index - 1]?.from && <p class="caption">From {quote.from}</p>}
          <QuoteButton quote={quote} link={quote.link} />
        </>
      ))}
    </article>
  );
}
