// From the characters that a rater types to an answer. They are read as one text, however slowly they come.
"use strict";

/** NaN unless the text is one number. A comma before exactly three digits may separate thousands. */
function numberIn(text) {
  const spelled = text.normalize("NFKC").trim().replace("\u2212", "-").replace(/,(?!\d{3}$)/, ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(spelled) ? Number(spelled) : NaN;
}

/** What to type for each choice, or null. Where levels are numbers, that is the number, and never the position. */
function numbersOfChoices(choices) {
  const leading = ({ answer }) => numberIn(/^[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+)?/.exec(answer)?.[0] ?? "");
  const numbers = choices.map(leading);
  if (numbers.every(Number.isNaN)) return choices.map((_, position) => position + 1);
  return numbers.map((number) => (numbers.filter((each) => each === number).length === 1 ? number : null));
}

/** What is being typed for one question. While it is no answer, the answer from before it stands. */
class Typing {
  text = "";
  /** Whether the next character adds to the text. Otherwise it starts a new one. */
  isUnderWay = false;

  #question;
  #numbers;
  #before = null;

  constructor(question) {
    this.#question = question;
    this.#numbers = numbersOfChoices(question.choices);
  }

  get isRefused() {
    return this.text.trim() !== "" && this.#typed === null;
  }

  /** The answer that the question has with this text. */
  get answer() {
    return this.#typed ?? this.#before;
  }

  /** `current` is the answer that the question has now. Emptying a number box clears it. */
  change(text, current) {
    if (!this.isUnderWay) this.#before = current;
    if (!this.#question.choices.length && !text) this.#before = null;
    this.isUnderWay = true;
    this.text = text;
  }

  /** Where every level is one digit, a second digit is a correction. Not 0, which is more likely part of 10. */
  textWith(character) {
    const isLevel = (text) => /^\d$/.test(text) && this.#numbers.includes(Number(text));
    const isOneDigitEach = this.#numbers.every((number) => number === null || isLevel(String(number)));
    const isCorrection = isOneDigitEach && isLevel(this.text) && isLevel(character) && character !== "0";
    return this.isUnderWay && !isCorrection ? this.text + character : character;
  }

  end() {
    this.isUnderWay = false;
  }

  /** Drops what was typed, for an answer that came some other way. */
  reset(answer) {
    this.end();
    this.#before = answer;
    this.text = !this.#question.choices.length && typeof answer === "number" ? String(answer) : "";
  }

  /** What follows the last digit, such as % or a stray key, takes nothing away. */
  get #typed() {
    const number = numberIn(this.text.normalize("NFKC").replace(/\D+$/, ""));
    const { choices } = this.#question;
    if (choices.length) return choices[this.#numbers.indexOf(number)]?.answer ?? null;
    return isOnScale(this.#question, number) ? number : null;
  }
}
