// One question's card. It is drawn once, and then shows the entry of whichever subject is open.
"use strict";

const NOT_APPLICABLE_KEY = "x";

let optionCount = 0;

/**
 * Gives the card's `element`, the `headings` that go before it, its `comment` box, and what keys can do to it.
 *
 * edit:    takes a function from the entry to its changes
 * onQuote: called with the evidence that was clicked
 */
function questionCard(question, position, { edit, onQuote }) {
  const groups = groupsOf(question);
  const headings = groupHeadings(question, position);
  const typing = new Typing(question);
  const number = question.choices.length ? null : numberBox(question, position);
  const options = optionsOf(question).map((option) => optionView(option, onOption));
  const trouble = make("p", { className: "refused small", role: "status" });
  const isCompact = question.choices.every((choice) => !choice.anchor);
  const clear = make("button", { className: "link", ariaLabel: `Clear the answer to ${titleOf(question)}` }, "Clear");
  const onward = PAGE.questions[position + 1] && make("kbd", { className: "onward", ariaHidden: true }, "Enter ↓");
  const comment = make("textarea", { rows: 1, dir: "auto", placeholder: "Comment (optional)" });
  const quotes = make("ul", { className: "quotes", ariaLabel: "Evidence" });
  const wish = make("p", { className: "muted small" }, "Select the words that show this, and add them as evidence.");

  const element = make(
    "section",
    { className: "question card", role: "group", tabIndex: -1, ariaLabel: titleOf(question) },
    groups.length > 0 && make("p", { className: "path muted small", dir: "auto" }, pathOf(groups)),
    make("header", {}, make("h2", { dir: "auto" }, nameOf(question)), onward, clear),
    wordingOf(question, position),
    number?.element,
    make(
      "div",
      { className: isCompact ? "options compact" : "options", role: "radiogroup", ariaLabel: titleOf(question) },
      options.map((option) => option.element),
    ),
    trouble,
    wish,
    quotes,
    comment,
  );
  element.setAttribute("aria-describedby", [...groups.map(idOfGroup), `wording-${position}`].join(" "));
  comment.ariaLabel = `Comment on ${titleOf(question)}`;
  comment.oninput = () => edit(() => ({ comment: comment.value }));
  clear.onclick = () => {
    element.focus();
    choose(null);
  };
  if (number) number.input.oninput = () => retype(number.input.value);

  /** After a click, Space scrolls and does not press the button again. */
  function onOption(answer, input) {
    if (!input.matches(":focus-visible")) element.focus({ preventScroll: true });
    choose(answer);
  }

  function quoteView(evidence) {
    const remove = make("button", { className: "remove", ariaLabel: `Remove the evidence ${evidence.Quote}` }, "×");
    remove.onclick = () => {
      element.focus();
      edit((entry) => ({ evidence: entry.evidence.filter((each) => !isSameEvidence(each, evidence)) }));
    };
    const quote = make("span", { className: "two-lines", dir: "auto" }, evidence.Quote);
    const words = [evidence.Page && whereView(whereOf(evidence)), quote];
    return make("li", {}, make("button", { className: "words", onclick: () => onQuote(evidence) }, words), remove);
  }

  let shownAnswer = null;
  let shownEvidence = null;

  function show(entry, isAnotherSubject) {
    shownAnswer = entry.answer;
    if (isAnotherSubject || typing.answer !== entry.answer) typing.reset(entry.answer);
    for (const option of options) option.input.checked = option.answer === entry.answer;
    options.at(-1).element.hidden = !question.allowsNotApplicable && entry.answer !== NOT_APPLICABLE;
    if (number && number.input.value !== typing.text) number.input.value = typing.text;
    if (number) number.input.ariaInvalid = typing.isRefused;
    const words = troubleWith(question, entry.answer, typing);
    if (trouble.textContent !== words) trouble.textContent = words;
    if (comment.value !== entry.comment) comment.value = entry.comment;
    if (shownEvidence !== JSON.stringify(entry.evidence)) fill(quotes, entry.evidence.map(quoteView));
    shownEvidence = JSON.stringify(entry.evidence);
    wish.hidden = !question.wantsEvidence || entry.evidence.length > 0;
    clear.hidden = entry.answer === null;
    element.classList.toggle("answered", entry.answer !== null);
  }

  function choose(answer) {
    typing.reset(answer);
    edit(() => ({ answer }));
  }

  function retype(text) {
    typing.change(text, shownAnswer);
    edit(() => ({ answer: typing.answer }));
  }

  /** A number's first character starts a new text in its box, which takes the rest. */
  function type(character) {
    const text = number ? character : typing.textWith(character);
    number?.input.focus();
    retype(text);
  }

  return {
    element,
    headings,
    comment,
    show,
    choose,
    type,
    chooseNotApplicable: () => question.allowsNotApplicable && choose(NOT_APPLICABLE),
    takeBack: () => typing.isUnderWay && retype(typing.text.slice(0, -1)),
    endTyping: () => typing.end(),
    isRefused: () => typing.isRefused && typing.isUnderWay,
  };
}

function wordingOf(question, position) {
  const anchors = question.anchors.map(({ answer, anchor }) => {
    return make("li", {}, make("b", {}, String(answer)), make("span", { className: "text" }, anchor.trim()));
  });
  return make(
    "div",
    { className: "wording", id: `wording-${position}` },
    explanationOf(question),
    question.lowerIsBetter && make("p", { className: "guidance" }, "Lower is better."),
    anchors.length > 0 && make("ul", { className: "anchors" }, anchors),
  );
}

/** The groups that begin at this question. */
function groupHeadings(question, position) {
  const groups = groupsOf(question);
  const begun = PAGE.questions[position - 1]?.groups ?? [];
  const heading = (group, depth) => {
    const title = make("h2", { dir: "auto" }, pathOf(groups.slice(0, depth + 1)));
    return make("header", { className: "group wording", id: idOfGroup(group) }, title, explanationOf(group));
  };
  return groups.flatMap((group, depth) => (begun.includes(group.key) ? [] : [heading(group, depth)]));
}

const idOfGroup = (group) => `group-${PAGE.groups.indexOf(group)}`;

function explanationOf({ description, guidance }) {
  return [
    description && make("p", { className: "text" }, description.trim()),
    guidance && make("p", { className: "text guidance" }, guidance.trim()),
  ];
}

/** N/A is always among them, since stored work may hold it where it is not offered. */
function optionsOf({ choices }) {
  const numbers = numbersOfChoices(choices);
  const options = choices.map((choice, position) => ({ ...choice, key: numbers[position]?.toString() }));
  return [...options, { answer: NOT_APPLICABLE, key: NOT_APPLICABLE_KEY }];
}

/** The buttons share no name. If they did, an arrow key that was meant to scroll would choose the next one. */
function optionView({ answer, anchor, key }, onChoose) {
  const input = make("input", { type: "radio", name: `option-${++optionCount}`, value: answer });
  input.onclick = () => onChoose(answer, input);
  const words = make(
    "span",
    { className: "label" },
    make("b", { dir: "auto" }, String(answer)),
    anchor && make("span", { className: "text" }, " ", anchor.trim()),
  );
  const hint = key && key !== String(answer) && make("kbd", { ariaHidden: true }, key.toUpperCase());
  return { answer, input, element: make("label", { className: "option" }, input, words, hint) };
}

function numberBox(question, position) {
  const { min, max, step } = question.range;
  const input = make("input", { className: "control", inputMode: min < 0 ? "text" : "decimal", autocomplete: "off" });
  const wanted = `A number from ${min} to ${max}${step ? `, in steps of ${step}` : ""}`;
  const hint = make("span", { className: "small", id: `range-${position}` }, wanted);
  input.ariaLabel = titleOf(question);
  input.setAttribute("aria-describedby", hint.id);
  return { element: make("div", { className: "number-box" }, input, hint), input };
}

/** Why the answer is not what the rater may take it for, or nothing. */
function troubleWith(question, answer, typing) {
  if (typing.isRefused) {
    const standing = answer === null ? "There is no answer yet." : `The answer is still ${answer}.`;
    const cure = question.choices.length ? " Press Esc to type it again." : "";
    return `Not counted: “${typing.text}” is not on the scale. ${standing}${cure}`;
  }
  const isWithdrawn = answer === NOT_APPLICABLE && !question.allowsNotApplicable;
  return isWithdrawn ? "This question needs an answer other than N/A, or the subject gets no score." : "";
}
