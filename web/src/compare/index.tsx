// The comparison page: the verdict, the changes behind it, and each changed subject before and after.
import "./compare.css";

import type { Check, ComparisonPage } from "../records";
import { Chip, Facts, type Tone } from "../shared/components";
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
    <main class="compare-page">
      <header>
        <p class="eyebrow">Rubric comparison</p>
        <Facts
          items={[
            `Base: ${page.Base}`,
            `New: ${page.New}`,
            page.Retired > 0 && `${withCommas(page.Retired)} superseded or withdrawn, left out`,
          ]}
        />
      </header>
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
    <section id="verdict" class={`card ${page.Result === "Failed" ? "bad" : page.Tone}`}>
      <div class={page.Tone}>
        <h1>
          <span>How does the new run compare?</span> <strong class="toned">{page.Verdict}</strong>
        </h1>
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
      {page.Warnings.length + page.Notes.length > 0 && (
        <ul id="warnings" aria-label="Warnings and notes">
          {page.Warnings.map((warning) => (
            <li class="notice text">{warning}</li>
          ))}
          {page.Notes.map((note) => (
            <li class="muted small text">{note}</li>
          ))}
        </ul>
      )}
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
