// What page.py put in the page, and how the page speaks to the rater.
"use strict";

const PAGE = pageData();
const NOT_APPLICABLE = "N/A";

/** A fault in what the rater gave, with words that they can act on. */
class Refusal extends Error {}

const GROUPS = new Map(PAGE.groups.map((group) => [group.key, group]));

const nameOf = (criterion) => criterion.name ?? criterion.key;
const groupsOf = (question) => question.groups.map((key) => GROUPS.get(key));
const pathOf = (criteria) => criteria.map(nameOf).join(" › ");
const titleOf = (question) => pathOf([...groupsOf(question), question]);

/** As `Scale.match` decides it. */
function isOnScale(question, answer) {
  if (!question.range) return question.choices.some((choice) => choice.answer === answer);
  const { min, max, step } = question.range;
  const steps = step ? (answer - min) / step : 0;
  return typeof answer === "number" && min <= answer && answer <= max && Math.abs(steps - Math.round(steps)) <= 1e-6;
}

/** Shows a message until the next one, or until the rater moves on. */
function tell(text, isTrouble = false) {
  const message = byId("message");
  message.hidden = !text;
  message.classList.toggle("trouble", isTrouble);
  message.textContent = text;
}

for (const type of ["error", "unhandledrejection"]) {
  addEventListener(type, () => tell("Something on this page failed. Save your work, and try a newer browser.", true));
}

/** For screen readers alone. */
function speak(text) {
  byId("spoken").textContent = text;
}
