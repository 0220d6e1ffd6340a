// The arithmetic of stats/intervals.py, for the evaluations that match a filter. A test holds the two together.
import type { IntervalEstimate } from "../records";

const TAIL = 0.025;
const Z = 1.9599639845400536;
const NO_DIFFERENCE = 1e-9;
const T_FOR_FEW = [12.7062, 4.3027, 3.1824, 2.7764, 2.5706];

export function sum(values: number[]): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** The values added up by their keys, which are small whole numbers: an array finds those far faster than a Map. */
export function totalsBy(values: number[], keys: number[]) {
  const byKey: { first: number; count: number; total: number }[] = [];
  const all: typeof byKey = [];
  for (let index = 0; index < values.length; index++) {
    const found = (byKey[keys[index] as number] ??= { first: index, count: 0, total: 0 });
    if (!found.count++) all.push(found);
    found.total += values[index] as number;
  }
  return all;
}

export const rounded = (value: number) => Number(value.toFixed(9));

function between(value: number, low: number | null, high: number | null, floor = 0): IntervalEstimate {
  const clipped = (number: number) => rounded(Math.min(1, Math.max(floor, number)));
  return { Value: clipped(value), Low: low == null ? null : clipped(low), High: high == null ? null : clipped(high) };
}

function tQuantile(degrees: number): number {
  const terms = [
    (Z ** 3 + Z) / 4,
    (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / 96,
    (3 * Z ** 7 + 19 * Z ** 5 + 17 * Z ** 3 - 15 * Z) / 384,
  ];
  return T_FOR_FEW[degrees - 1] ?? Z + sum(terms.map((term, index) => term / degrees ** (index + 1)));
}

/** The mean, the effective number of groups, and the cluster-robust margin. `groups` go with `values`. */
function spreadOf(values: number[], groups: number[]) {
  const count = values.length;
  const mean = sum(values) / count;
  const all = totalsBy(values, groups);
  const effective = count ** 2 / all.reduce((squares, group) => squares + group.count ** 2, 0);
  let [squares, meansDiffer] = [0, false];
  for (const group of all) {
    const residual = group.total - group.count * mean;
    meansDiffer ||= Math.abs(residual) >= NO_DIFFERENCE;
    squares += residual ** 2 / (1 - (2 * group.count) / count + 1 / effective);
  }
  if (all.length === 1 || !meansDiffer) return { mean, effective, margin: 0 };
  const degrees = Math.max(1, Math.floor(effective + 1e-9) - 1);
  return { mean, effective, margin: (tQuantile(degrees) * Math.sqrt(squares)) / count };
}

/** Wilson's interval, on as many independent subjects as these are worth. A pass is 1. */
export function rateEstimate(passes: number[], groups: number[], subjects: number): IntervalEstimate {
  const { mean: rate, effective, margin } = spreadOf(passes, groups);
  const worth = margin ? rate * (1 - rate) * (Z / margin) ** 2 : 0;
  const pull = Z ** 2 / Math.min(subjects, Math.max(effective, worth));
  const centre = (rate + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * rate * (1 - rate) + pull ** 2 / 4) / (1 + pull);
  return between(rate, centre - half, centre + half);
}

/** Student's interval, in which each group counts once. */
export function meanEstimate(scores: number[], groups: number[]): IntervalEstimate {
  const { mean, effective, margin } = spreadOf(scores, groups);
  const floor = scores.reduce((least, score) => Math.min(least, score), 0);
  if (effective === 1) return between(mean, null, null, floor);
  if (margin) return between(mean, mean - margin, mean + margin, floor);
  const unseen = 1 - TAIL ** (1 / effective);
  return between(mean, mean + (floor - mean) * unseen, mean + (1 - mean) * unseen, floor);
}
