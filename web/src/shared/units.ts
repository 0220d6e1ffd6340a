// Scores from 0 to 1, spelled in a criterion's own units: 0.5 is 50 on a percentage scale, and 3 on one from 1 to 5.
import type { Units } from "../records";
import { places, plain } from "./format";

export const signed = (text: string) => (text.startsWith("-") ? text : `+${text}`);

/** With no units, a score stays as it is. `digits` are those that a score would get, and a wider scale needs fewer. */
export function inUnits(units: Units | null = null) {
  const [atZero, atOne] = [units?.AtZero ?? 0, units?.AtOne ?? 1];
  const span = atOne - atZero;
  const spelled = (number: number, digits: number) =>
    places(number, Math.min(20, Math.max(0, digits - Math.round(Math.log10(Math.abs(span)))))).replace(
      /^-(?=[0.]+$)/,
      "",
    );
  return {
    /** Such as "1 to 5". */
    range: `${plain(Math.min(atZero, atOne))} to ${plain(Math.max(atZero, atOne))}`,
    /** Whether a higher score is a lower number. */
    isReversed: span < 0,
    value: (score: number, digits = 2) => spelled(atZero + score * span, digits),
    /** How far apart two scores are, or by how much a distance shrank. */
    distance: (scores: number, digits = 3) => spelled(scores * Math.abs(span), digits),
    /** One score minus another, with its sign. */
    difference: (scores: number, digits = 3) => signed(spelled(scores * span, digits)),
  };
}

export type InUnits = ReturnType<typeof inUnits>;
