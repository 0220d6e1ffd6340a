// Rating by keyboard. The help in the template lists these keys.
//
// A key acts on the marked question, and answering never moves the mark. So no part of an answer, and no comment or
// evidence that follows it, can land on another question.
"use strict";

const KEY_ACTIONS = new Map([
  ["n", (desk) => desk.step(1)],
  ["p", (desk) => desk.step(-1)],
  ["u", (desk) => desk.openUnrated()],
  ["j", (desk) => desk.goToQuestion(desk.question + 1)],
  ["k", (desk) => desk.goToQuestion(desk.question - 1)],
  ["c", (desk) => desk.card.comment.focus()],
  ["e", (desk) => desk.quoting.add()],
  ["s", (desk) => desk.save()],
  [NOT_APPLICABLE_KEY, (desk) => answerByKey(desk, () => desk.card.chooseNotApplicable())],
  ["delete", (desk) => answerByKey(desk, () => desk.card.choose(null))],
  ["?", () => byId("help").showModal()],
]);

function handleKey(desk, press) {
  if (!desk.notebook || byId("help").open || press.isComposing || !press.key) return;
  const key = press.key.toLowerCase();
  const isCommand = press.ctrlKey || press.metaKey;
  if (isCommand && key === "s") {
    // The browser would save the page itself, which holds no ratings.
    press.preventDefault();
    return desk.save();
  }
  if (isCommand || press.altKey) return;
  const action = actionOf(desk, key, press);
  if (!action) return;
  press.preventDefault();
  // How long a key is held decides nothing.
  if (!press.repeat) action();
}

/** Null for a key that is left to the browser. */
function actionOf(desk, key, { target, repeat }) {
  const isInNumberBox = target.matches(".number-box input");
  const isCharacter = key.length === 1;
  if (key === "escape" && target.closest(".question")) return () => desk.goToQuestion(desk.question);
  if (target.matches("textarea")) return null;
  if (isInNumberBox && key === "enter") return () => moveOn(desk);
  if (isInNumberBox && isCharacter && repeat) return () => {};
  if (!byId("uses-keys").checked || (isInNumberBox && !isCharacter)) return null;

  if (KEY_ACTIONS.has(key)) {
    return () => {
      desk.card.endTyping();
      if (isInNumberBox) desk.showQuestion();
      KEY_ACTIONS.get(key)(desk);
    };
  }
  // A letter that is no shortcut does nothing. A list would jump on it, and a number box would lose its selected text.
  if (/^\p{L}$/u.test(key)) return () => {};
  if (isInNumberBox) return null;
  if (isCharacter && key !== " ") return () => answerByKey(desk, () => desk.card.type(key));
  if (key === "backspace") return () => desk.card.takeBack();
  if (key === "enter" && !target.matches("button, select, summary, a")) return () => moveOn(desk);
  return null;
}

/** The question comes into view first, so that no answer changes unseen. */
function answerByKey(desk, change) {
  desk.showQuestion();
  change();
  // The box takes the rest of a number, and a screen reader says what is typed there.
  if (document.activeElement.matches(".number-box input")) return;
  const { answer } = desk.notebook.entry(desk.subject, desk.question);
  speak(`${titleOf(PAGE.questions[desk.question])}: ${answer ?? "no answer"}`);
}

function moveOn(desk) {
  if (!desk.card.isRefused()) desk.goToQuestion(Math.min(desk.question + 1, PAGE.questions.length - 1));
}
