// One question's card, with the rater's entry for the open subject, after the headings of the groups that it begins.
import "./question-card.css";

import type { AnswerRange, Evidence, Wording } from "../records";
import { goTo } from "../shared/components";
import { placeOf, whereOf } from "../shared/viewer/evidence";
import {
  NOT_APPLICABLE,
  NOT_APPLICABLE_KEY,
  type Typing,
  groupsOf,
  nameOf,
  numbersOfChoices,
  pathOf,
  titleOf,
} from "./questions";
import type { RatingSession } from "./session";

export const cardOf = (question: number) => document.getElementById(`question-${question}`);

/** A card's first heading, or else the card. */
export const startOf = (question: number) => document.querySelector<HTMLElement>(`[data-question="${question}"]`);

/** A question that does not exist changes nothing. */
export function goToQuestion(session: RatingSession, question: number) {
  if (!session.page.Questions[question]) return;
  session.endTyping();
  session.mark(question);
  startOf(question)?.scrollIntoView({ block: "nearest" });
  goTo(cardOf(question), "nearest");
}

interface Props {
  session: RatingSession;
  position: number;
}

export function QuestionCard({ session, position, onQuote }: Props & { onQuote: (evidence: Evidence) => void }) {
  const { page } = session;
  const typing = session.typing(position);
  const { question } = typing;
  const { answer, comment, evidence } = session.store.entry(session.subject, position);
  const [title, groups] = [titleOf(page, question), groupsOf(page, question)];
  const begun = page.Questions[position - 1]?.Groups ?? [];
  const idOf = (group: Wording) => `group-${page.Groups.indexOf(group)}`;
  const classes = ["question card", position === session.question && "current", answer !== null && "answered"];

  /** The button that is pressed goes, so the card takes the focus. */
  const fromButton = (change: () => void) => () => {
    cardOf(position)?.focus();
    change();
  };
  const remove = (unwanted: Evidence) =>
    session.edit(position, (entry) => ({
      evidence: entry.evidence.filter((each) => placeOf(each) !== placeOf(unwanted)),
    }));

  const heading = (group: Wording, depth: number) => (
    <header class="group wording" id={idOf(group)} data-question={position}>
      <h2 dir="auto">{pathOf(groups.slice(0, depth + 1))}</h2>
      <Explanation wording={group} />
    </header>
  );
  return (
    <>
      {groups.map((group, depth) => !begun.includes(group.Key) && heading(group, depth))}
      <section
        id={`question-${position}`}
        data-question={position}
        class={classes.filter(Boolean).join(" ")}
        role="group"
        tabIndex={-1}
        aria-label={title}
        aria-describedby={[...groups.map(idOf), `wording-${position}`].join(" ")}
        onFocusIn={() => session.mark(position)}
        onClick={() => session.mark(position)}
      >
        {groups.length > 0 && (
          <p class="path muted small" dir="auto">
            {pathOf(groups)}
          </p>
        )}
        <header>
          <h2 dir="auto">{nameOf(question)}</h2>
          <kbd class="onward" aria-hidden="true">
            {page.Questions[position + 1] ? "Enter ↓" : "Enter → next"}
          </kbd>
          <button
            class="link"
            hidden={answer === null}
            aria-label={`Clear the answer to ${title}`}
            onClick={fromButton(() => session.choose(position, null))}
          >
            Clear
          </button>
        </header>
        <div class="wording" id={`wording-${position}`}>
          <Explanation wording={question} />
          {question.LowerIsBetter && <p class="guidance">Lower is better.</p>}
          {question.IsFault && <p class="fault">This is a fault. Choose the answer that has less of it.</p>}
          {question.Anchors.length > 0 && (
            <ul class="anchors">
              {question.Anchors.map((each) => (
                <li>
                  <b>{each.Answer}</b>
                  <span class="text">{each.Anchor?.trim()}</span>
                </li>
              ))}
            </ul>
          )}
        </div>
        {typing.hasNumberBox && question.Range && (
          <NumberBox session={session} position={position} title={title} range={question.Range} />
        )}
        <Options session={session} position={position} title={title} />
        <p class="refused small" role="status">
          {troubleWith(typing)}
        </p>
        {question.WantsEvidence && !evidence.length && (
          <p class="muted small">Select the words that show this, and add them as evidence.</p>
        )}
        <ul class="quotes" aria-label="Evidence">
          {evidence.map((each) => (
            <li key={placeOf(each)}>
              <button class="words" onClick={() => onQuote(each)}>
                {each.Page && <span class="where muted">{whereOf(each)}</span>}
                <span class="two-lines" dir="auto">
                  {each.Quote}
                </span>
              </button>
              <button
                class="remove"
                aria-label={`Remove the evidence ${each.Quote}`}
                onClick={fromButton(() => remove(each))}
              >
                ×
              </button>
            </li>
          ))}
        </ul>
        <textarea
          rows={1}
          dir="auto"
          placeholder="Comment (optional)"
          aria-label={`Comment on ${title}`}
          value={comment}
          onInput={({ currentTarget }) => session.edit(position, () => ({ comment: currentTarget.value }))}
        />
      </section>
    </>
  );
}

function Explanation({ wording }: { wording: Wording }) {
  return (
    <>
      {wording.Description && <p class="text">{wording.Description.trim()}</p>}
      {wording.Guidance && <p class="text guidance">{wording.Guidance.trim()}</p>}
    </>
  );
}

/** The buttons share no name. If they did, an arrow key that was meant to scroll would choose the next one. */
function Options({ session, position, title }: Props & { title: string }) {
  const { question, answer } = session.typing(position);
  const numbers = numbersOfChoices(question.Choices);
  const options = question.Choices.map((choice, index) => ({ ...choice, shortcut: numbers[index]?.toString() }));
  // Stored work may hold N/A where it is not offered.
  if (question.AllowsNotApplicable || answer === NOT_APPLICABLE) {
    options.push({ Answer: NOT_APPLICABLE, Anchor: null, shortcut: NOT_APPLICABLE_KEY });
  }
  if (!options.length) return null;
  return (
    <div
      class={options.some((each) => each.Anchor) ? "options" : "options compact"}
      role="radiogroup"
      aria-label={title}
    >
      {options.map(({ Answer: option, Anchor: anchor, shortcut }, index) => (
        <label class="option">
          <input
            type="radio"
            name={`option-${position}-${index}`}
            value={option}
            checked={option === answer}
            onClick={({ currentTarget }) => {
              // After a click, Space scrolls and does not press the button again.
              if (!currentTarget.matches(":focus-visible")) cardOf(position)?.focus({ preventScroll: true });
              session.choose(position, option);
            }}
          />
          <span class="label">
            <b dir="auto">{option}</b>
            {anchor && <span class="text"> {anchor.trim()}</span>}
          </span>
          {shortcut && shortcut !== String(option) && <kbd aria-hidden="true">{shortcut.toUpperCase()}</kbd>}
        </label>
      ))}
    </div>
  );
}

function NumberBox({ session, position, title, range }: Props & { title: string; range: AnswerRange }) {
  const { text, isRefused } = session.typing(position);
  return (
    <div class="number-box">
      <input
        class="control"
        inputMode={range.Min < 0 ? "text" : "decimal"}
        autocomplete="off"
        aria-label={title}
        aria-describedby={`range-${position}`}
        aria-invalid={isRefused}
        value={text}
        onInput={({ currentTarget }) => session.retype(position, currentTarget.value)}
      />
      <span class="small" id={`range-${position}`}>
        {`A number from ${range.Min} to ${range.Max}${range.Step ? `, in steps of ${range.Step}` : ""}`}
      </span>
    </div>
  );
}

/** Why the answer is not what the rater may take it for, or null. */
function troubleWith({ question, answer, text, isRefused, hasNumberBox }: Typing): string | null {
  if (isRefused) {
    const standing = answer === null ? "There is no answer yet." : `The answer is still ${answer}.`;
    const cure = hasNumberBox ? "" : " Press Esc to type it again.";
    return `Not counted: “${text}” is not on the scale. ${standing}${cure}`;
  }
  const isWithdrawn = answer === NOT_APPLICABLE && !question.AllowsNotApplicable;
  return isWithdrawn ? "This question needs an answer other than N/A, or the subject gets no score." : null;
}
