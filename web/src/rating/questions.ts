// A question's title and scale, and how the characters that a rater types become an answer.
import type { AnchoredAnswer, Question, RatingPage, Wording } from "../records";

export type Answer = AnchoredAnswer["Answer"];

export const NOT_APPLICABLE = "N/A";
export const NOT_APPLICABLE_KEY = "x";

/** What a rater rates, in the middle of a sentence and at its start. */
export const nounOf = (page: RatingPage) => (page.HasPairs ? "pair" : "subject");
export const capitalNounOf = (page: RatingPage) => (page.HasPairs ? "Pair" : "Subject");

export const nameOf = (wording: Wording) => wording.Name ?? wording.Key;
export const pathOf = (wordings: Wording[]) => wordings.map(nameOf).join(" › ");
export const titleOf = (page: RatingPage, question: Question) => pathOf([...groupsOf(page, question), question]);

export function groupsOf(page: RatingPage, question: Question): Wording[] {
  return question.Groups.flatMap((key) => page.Groups.find((group) => group.Key === key) ?? []);
}

/** As `Scale.match` decides it. */
export function isOnScale({ Range: range, Choices: choices }: Question, answer: unknown): boolean {
  if (!range) return choices.some((choice) => choice.Answer === answer);
  if (typeof answer !== "number") return false;
  const steps = range.Step ? (answer - range.Min) / range.Step : 0;
  return range.Min <= answer && answer <= range.Max && Math.abs(steps - Math.round(steps)) <= 1e-6;
}

/** NaN unless the text is one number. A comma before exactly three digits may separate thousands. */
function numberIn(text: string): number {
  const spelled = text
    .normalize("NFKC")
    .trim()
    .replace("\u2212", "-")
    .replace(/,(?!\d{3}$)/, ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(spelled) ? Number(spelled) : NaN;
}

/** What to type for each choice, or null. Where levels are numbers, that is the number, and never the position. */
export function numbersOfChoices(choices: AnchoredAnswer[]): (number | null)[] {
  const leading = (answer: Answer) => /^[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+)?/.exec(String(answer))?.[0] ?? "";
  const numbers = choices.map((choice) => numberIn(leading(choice.Answer)));
  if (numbers.every(Number.isNaN)) return choices.map((_, position) => position + 1);
  return numbers.map((number) => (numbers.filter((each) => each === number).length === 1 ? number : null));
}

/**
 * What is being typed for one question, which is read as one text however slowly it comes. While it is no answer, the
 * answer from before it stands.
 */
export class Typing {
  text = "";
  /** Whether the next character adds to the text. Otherwise it starts a new one. */
  isUnderWay = false;

  readonly question: Question;
  readonly #numbers: (number | null)[];
  #before: Answer | null;

  constructor(question: Question, answer: Answer | null) {
    this.question = question;
    this.#numbers = numbersOfChoices(question.Choices);
    this.#before = answer;
    if (this.hasNumberBox && typeof answer === "number") this.text = String(answer);
  }

  get hasNumberBox() {
    return !this.question.Choices.length;
  }

  get isRefused() {
    return this.text.trim() !== "" && this.#typed === null;
  }

  /** The answer that the question has with this text. */
  get answer() {
    return this.#typed ?? this.#before;
  }

  /** Emptying a number box clears the answer. */
  change(text: string) {
    if (!this.isUnderWay) this.#before = this.answer;
    if (this.hasNumberBox && !text) this.#before = null;
    this.isUnderWay = true;
    this.text = text;
  }

  /** Where every level is one digit, a second digit is a correction. Not 0, which is more likely part of 10. */
  textWith(character: string): string {
    const isLevel = (text: string) => /^\d$/.test(text) && this.#numbers.includes(Number(text));
    const isOneDigitEach = this.#numbers.every((number) => number === null || isLevel(String(number)));
    const isCorrection = isOneDigitEach && isLevel(this.text) && isLevel(character) && character !== "0";
    return this.isUnderWay && !isCorrection ? this.text + character : character;
  }

  /** What follows the last digit, such as % or a stray key, takes nothing away. */
  get #typed(): Answer | null {
    const number = numberIn(this.text.normalize("NFKC").replace(/\D+$/, ""));
    if (!this.hasNumberBox) return this.question.Choices[this.#numbers.indexOf(number)]?.Answer ?? null;
    return isOnScale(this.question, number) ? number : null;
  }
}
