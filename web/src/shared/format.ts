// Numbers and names as the pages spell them, which is as the terminal and Markdown do.

export interface Estimate {
  Value: number;
  Low?: number | null;
  High?: number | null;
}

const MOST_PLACES = 9;
const commas = new Intl.NumberFormat("en");

export const withCommas = (count: number) => commas.format(count);
export const plural = (count: number, noun: string) => `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;

const INVISIBLE = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** A name with its control characters written as `\u202e`, so that they can neither hide nor reorder what is shown. */
export const spelledOut = (name: string) =>
  name.replace(INVISIBLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** As Python rounds: `toFixed` alone takes an exact half, such as 0.0625, up and not to the even digit. */
export function places(value: number, digits = 3): string {
  const [, truncated] = /^(.*[02468]\.?)50{30}$/.exec(value.toFixed(digits + 31)) ?? [];
  return truncated?.replace(/\.$/, "") ?? value.toFixed(digits);
}

/** To one place, or to more if the share would otherwise look like 0%, 100% or `apartFrom` when it is not. */
export function percent(share: number, apartFrom: number | null = null): string {
  const landmarks = [0, 1, apartFrom ?? 0].filter((each) => Math.abs(each - share) >= 0.5 * 10 ** -MOST_PLACES);
  let digits = 1;
  const spelled = (value: number) => `${places(100 * value, digits)}%`;
  while (digits < MOST_PLACES && landmarks.some((each) => spelled(each) === spelled(share))) digits++;
  return spelled(share);
}

/** With no trailing zeros, for a number that the user chose. */
export const plain = (value: number) => String(Number(value.toPrecision(6)));

export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "under $0.0001";
  if (amount > 0 && amount < 1) return `$${places(amount, 4)}`;
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
}

/** Such as "0.41 to 0.58", or null if there is no interval. */
export function bounds({ Low, High }: Omit<Estimate, "Value">, show: (value: number) => string = places) {
  return Low == null || High == null ? null : `${show(Low)} to ${show(High)}`;
}

export function interval(estimate: Estimate, show?: (value: number) => string): string {
  const ends = bounds(estimate, show);
  return ends ? `95% interval ${ends}` : "one subject, or one group of related subjects, gives no interval";
}
