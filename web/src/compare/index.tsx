// The comparison page: the verdict, the changes behind it, and each changed subject before and after.
import "./compare.css";

import type { Check, ComparisonPage } from "../records";
import { Headline, PageHeader, Warnings } from "../shared/answer";
import { Chip, type Tone } from "../shared/components";
import { withCommas } from "../shared/format";
import { Changes } from "./changes";
import { Subjects, addressOf } from "./subjects";

const RESULT_TONES = { Passed: "good", Failed: "bad", Undecided: "warn" } as const;
/** The selections that the verdict counts, beside those of unpaired subjects. */
const COUNTED: Record<string, Tone> = {
  stopped: "bad",
  "new-gate-failures": "bad",
  "undecided-gates": "warn",
  started: "good",
  "cured-gate-failures": "good",
  changed: "neutral",
};

export function ComparisonView({ page }: { page: ComparisonPage }) {
  return (
    <main class="analysis compare-page">
      <PageHeader
        name="Rubric comparison"
        facts={[
          `Base: ${page.Base}`,
          `New: ${page.New}`,
          page.Retired > 0 && `${withCommas(page.Retired)} superseded or withdrawn, left out`,
        ]}
      />

      <Verdict page={page} />
      {page.Tables.map((table) => (
        <Changes table={table} selections={page.Selections} />
      ))}
      <Subjects page={page} />
    </main>
  );
}

function Verdict({ page }: { page: ComparisonPage }) {
  const counted = page.Selections.filter(({ Key }) => Key in COUNTED || Key.startsWith("unpaired:"));
  return (
    <section id="verdict" class={`card answer ${page.Result === "Failed" ? "bad" : page.Tone}`}>
      <div class={page.Tone}>
        <Headline question="How does the new run compare?" answer={page.Verdict} />
        <p id="finding">{page.Finding}</p>
        <p id="counts" class="chips">
          {counted.map(({ Key, Label, Count }) => (
            <a class={`chip ${COUNTED[Key] ?? "warn"}`} href={addressOf(Key)}>
              {Label}: <b>{withCommas(Count)}</b>
            </a>
          ))}
        </p>
      </div>
      {page.Result && (
        <div id="gate" class={RESULT_TONES[page.Result]}>
          <h2 class="toned">{page.Gate}</h2>
          <ul>
            {page.Checks.toSorted((one, other) => standingOf(one).rank - standingOf(other).rank).map((check) => (
              <CheckLine check={check} />
            ))}
          </ul>
        </div>
      )}
      <Warnings warnings={page.Warnings} notes={page.Notes} />
    </section>
  );
}

function standingOf({ Passed }: Check): { rank: number; label: string; tone: Tone } {
  if (Passed == null) return { rank: 1, label: "Undecided", tone: "warn" };
  return Passed ? { rank: 2, label: "Met", tone: "good" } : { rank: 0, label: "Not met", tone: "bad" };
}

/** For the program's own words, which put commands and arguments in backticks. */
const withCode = (text: string) => text.split("`").map((piece, index) => (index % 2 ? <code>{piece}</code> : piece));

function CheckLine({ check }: { check: Check }) {
  const { label, tone } = standingOf(check);
  return (
    <li>
      <Chip tone={tone}>{label}</Chip>
      <p>
        <b>
          {withCode(check.Condition)} {check.Key}
        </b>
        <br />
        {withCode(check.Finding)}
      </p>
    </li>
  );
}
