// Rating by keyboard.
//
// A key acts on the marked question, and answering never moves the mark. So no part of an answer, and no comment or
// evidence that follows it, can land on another question.
import { goTo } from "../shared/components";
import { cardOf, goToQuestion } from "./question-card";
import { NOT_APPLICABLE, NOT_APPLICABLE_KEY } from "./questions";
import type { RatingSession } from "./session";

interface Target {
  session: RatingSession;
  usesShortcuts: boolean;
  addSelection: () => void;
  showHelp: () => void;
}

const SHORTCUTS = new Map<string, (target: Target) => void>([
  ["n", ({ session }) => session.open(session.subject + 1)],
  ["p", ({ session }) => session.open(session.subject - 1)],
  ["u", ({ session }) => session.openUnrated()],
  ["j", ({ session }) => goToQuestion(session, session.question + 1)],
  ["k", ({ session }) => goToQuestion(session, session.question - 1)],
  ["c", ({ session }) => cardOf(session.question)?.querySelector("textarea")?.focus()],
  ["e", ({ addSelection }) => addSelection()],
  ["s", ({ session }) => session.save()],
  [NOT_APPLICABLE_KEY, ({ session }) => answerByKey(session, () => chooseNotApplicable(session))],
  ["delete", ({ session }) => answerByKey(session, () => session.choose(session.question, null))],
  ["?", ({ showHelp }) => showHelp()],
]);

const KEYS_IN_WORDS: [string[], string][] = [
  [["0–9"], "Type the marked question's answer, such as 3, 10 or -0.5"],
  [["Enter"], "Go on to the next question, or from the last to the next unrated subject"],
  [["Backspace"], "Take back the last character typed"],
  [["X"], "N/A, where it is allowed"],
  [["Delete"], "Clear the answer"],
  [["J", "K"], "Next and previous question"],
  [["C"], "Comment. Esc leaves the box"],
  [["E"], "Add the selected text as evidence. In most browsers, F7 lets you select with keys"],
  [["N", "P", "U"], "Next, previous and next unrated subject"],
  [["S"], "Save"],
];

const PAIR_KEYS = new Map([
  ["a", "A"],
  ["b", "B"],
  ["t", "Tie"],
]);

export function KeyList({ hasPairs }: { hasPairs: boolean }) {
  const forPairs: typeof KEYS_IN_WORDS = [
    [["A", "B", "T"], "Choose A, B or a tie on the marked question. So do 1, 2 and 3"],
    ...KEYS_IN_WORDS.filter(([[key]]) => !["0–9", "Backspace", "X", "E"].includes(key ?? "")),
  ];
  return (
    <dl>
      {(hasPairs ? forPairs : KEYS_IN_WORDS).map(([keys, words]) => [
        <dt>{keys.map((key) => [<kbd>{key}</kbd>, " "])}</dt>,
        <dd>{words}</dd>,
      ])}
    </dl>
  );
}

export function handleKey(target: Target, press: KeyboardEvent) {
  if (document.querySelector("dialog[open]") || press.isComposing || !press.key) return;
  const key = press.key.toLowerCase();
  const isCommand = press.ctrlKey || press.metaKey;
  if (isCommand && key === "s") {
    // The browser would save the page itself, which holds no ratings.
    press.preventDefault();
    return target.session.save();
  }
  if (isCommand || press.altKey) return;
  const action = actionOf(target, key, press);
  if (!action) return;
  press.preventDefault();
  // How long a key is held decides nothing.
  if (!press.repeat) action();
}

/** Null for a key that is left to the browser. */
function actionOf(target: Target, key: string, press: KeyboardEvent): (() => void) | null {
  const { session } = target;
  const focused = press.target instanceof Element ? press.target : document.body;
  const isInNumberBox = focused.matches(".number-box input");
  const isCharacter = key.length === 1;
  if (key === "escape" && focused.closest(".question")) return () => goToQuestion(session, session.question);
  if (focused.matches("textarea")) return null;
  if (isInNumberBox && key === "enter") return () => moveOn(session);
  if (isInNumberBox && isCharacter && press.repeat) return () => {};
  if (!target.usesShortcuts || (isInNumberBox && !isCharacter)) return null;

  const shortcut = SHORTCUTS.get(key);
  if (shortcut) {
    return () => {
      session.endTyping();
      if (isInNumberBox) goTo(cardOf(session.question), "nearest");
      shortcut(target);
    };
  }
  const side = session.page.HasPairs && PAIR_KEYS.get(key);
  if (side) return () => answerByKey(session, () => session.choose(session.question, side));
  // A letter that is no shortcut does nothing. A list would jump on it, and a number box would lose its selected text.
  if (/^\p{L}$/u.test(key)) return () => {};
  if (isInNumberBox) return null;
  if (isCharacter && key !== " ") return () => answerByKey(session, () => type(session, key));
  if (key === "backspace") return () => takeBack(session);
  if (key === "enter" && !focused.matches("button, select, summary, a")) return () => moveOn(session);
  return null;
}

/** The question comes into view first, so that no answer changes unseen. */
function answerByKey(session: RatingSession, change: () => void) {
  goTo(cardOf(session.question), "nearest");
  change();
  // The box takes the rest of a number, and a screen reader says what is typed there.
  if (document.activeElement?.matches(".number-box input")) return;
  session.spoken = `${session.titles[session.question]}: ${session.typing().answer ?? "no answer"}`;
}

/** A number's first character starts a new text in its box, which takes the rest. */
function type(session: RatingSession, character: string) {
  const box = cardOf(session.question)?.querySelector<HTMLElement>(".number-box input");
  box?.focus();
  session.retype(session.question, box ? character : session.typing().textWith(character));
}

function takeBack(session: RatingSession) {
  const { isUnderWay, text } = session.typing();
  if (isUnderWay) session.retype(session.question, text.slice(0, -1));
}

function chooseNotApplicable(session: RatingSession) {
  if (session.typing().question.AllowsNotApplicable) session.choose(session.question, NOT_APPLICABLE);
}

function moveOn(session: RatingSession) {
  const { isRefused, isUnderWay } = session.typing();
  if (isRefused && isUnderWay) return;
  if (session.page.Questions[session.question + 1]) return goToQuestion(session, session.question + 1);
  // The next key is meant for another subject. It must find neither this number box nor a question with an answer.
  goToQuestion(session, session.question);
  session.openUnrated();
}
