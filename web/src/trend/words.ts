// What the trend page calls its series, alarms and baselines, in the rubric's own names and units.
import type { Alarm, TrendBaseline, TrendPage, TrendSeries } from "../records";
import { percent, places, plural } from "../shared/format";
import { type InUnits, inUnits } from "../shared/units";

type Series = Pick<TrendSeries, "Kind" | "Key">;

const AS_A_RATE: InUnits = {
  ...inUnits(),
  value: (share, digits = 2) => (digits > 2 ? percent(share) : `${places(100 * share, 0)}%`),
  distance: (share) => `${places(100 * share, 0)} points`,
};

export const day = (time: string) => new Date(time).toISOString().slice(0, 10);
export const moment = (time: string) => new Date(time).toISOString().slice(0, 16).replace("T", " ");

/** A series' name, how to spell its figures, and the range of its scale if that has numbers. */
export function labelOf(page: TrendPage, { Kind, Key }: Series) {
  if (Kind === "Score") return { name: "Score", units: inUnits() };
  if (Kind === "PassRate") return { name: "Pass rate", units: AS_A_RATE };
  const label = page.Labels.find(([key]) => key === Key)?.[1];
  const units = inUnits(label?.Units);
  return { name: label?.Name ?? Key, units, scale: label?.Units && `scale ${units.range}` };
}

const isOfAPenalty = (alarm: Alarm) => alarm.After > alarm.Before;

export const isAbout = (alarm: Alarm, series: TrendSeries) =>
  alarm.Kind === series.Kind && alarm.Key === series.Key && isOfAPenalty(alarm) === series.LowerIsBetter;

/** `alarm_in_words` says the same in notices and the terminal, which have only keys and scores. */
export function alarmInWords(page: TrendPage, alarm: Alarm): string {
  const { name, units } = labelOf(page, alarm);
  const what = alarm.Kind === "Criterion" ? `The criterion “${name}”` : `The ${name.toLowerCase()}`;
  const moved = `${isOfAPenalty(alarm) ? "is a penalty, and " : ""}${isOfAPenalty(alarm) === units.isReversed ? "fell" : "rose"}`;
  const afterwards =
    alarm.Afterwards == null
      ? "So early a figure tends to overstate the change."
      : `Over the next ${plural(alarm.EvaluationsAfterwards, "evaluation")} it averaged ${units.value(alarm.Afterwards)}.`;
  return (
    `${what} ${moved} by ${units.distance(alarm.Drop, 2)}, from ${units.value(alarm.Before)} to ${units.value(alarm.After)}, ` +
    `over ${plural(alarm.Evaluations, "evaluation")} since ${moment(alarm.Since)} UTC. ${afterwards}`
  );
}

export const baselineNumber = ({ Trend }: TrendPage, key: string) =>
  Trend.Baselines.findIndex((each) => each.Key === key) + 1;

/** What sets a baseline apart from another, such as "model gpt-5 and other settings". */
export function differenceOf(page: TrendPage, baseline: TrendBaseline, other: TrendBaseline): string {
  const namesOf = ({ Key }: TrendBaseline) => {
    const { Rubric, Models = [] } = page.BaselineNames[Key] ?? {};
    return { Rubric, Model: Models.join(", "), Prompts: null, Settings: null };
  };
  const [names, otherNames] = [namesOf(baseline), namesOf(other)];
  const unnamed = {
    Rubric: "a changed rubric",
    Model: "a changed model",
    Prompts: "other prompts",
    Settings: "other settings",
  };
  return (["Model", "Rubric", "Prompts", "Settings"] as const)
    .filter((part) => baseline.Conditions[part] !== other.Conditions[part])
    .map((part) =>
      names[part] && names[part] !== otherNames[part] ? `${part.toLowerCase()} ${names[part]}` : unnamed[part],
    )
    .join(" and ");
}
