// The agreement page: the answer first, then the figures behind it and the disagreements.
import "./agreement.css";

import type { AgreementPage } from "../records";
import { Headline, PageHeader, Warnings } from "../shared/answer";
import { goTo, opensElsewhere } from "../shared/components";
import { plural, withCommas } from "../shared/format";
import { inUnits } from "../shared/units";
import { Disagreements, addressOf } from "./disagreements";
import { Against, Criteria, Matrices, Raters, figure } from "./figures";

export function AgreementView({ page }: { page: AgreementPage }) {
  const { Unusable, Retired, Against: against } = page.Agreement;
  return (
    <main class="analysis agreement-page" onClick={goToSection}>
      <PageHeader
        name="Rubric agreement"
        facts={[
          page.Title,
          plural(page.RaterCount, "rater"),
          Unusable > 0 && `${withCommas(Unusable)} failed or unfinished, left out`,
          Retired > 0 && `${withCommas(Retired)} superseded or withdrawn, left out`,
        ]}
      >
        <nav aria-label="Sections">
          <a href="#criteria">Criteria</a>
          {against && <a href="#against">Second judge</a>}
          <a href="#matrices">Matrices</a>
          <a href="#disagreements">Disagreements</a>
          <a href="#raters">Raters</a>
        </nav>
      </PageHeader>
      <Answer page={page} />
      <Criteria page={page} />
      <Against page={page} />
      <Matrices page={page} />
      <Disagreements page={page} />
      <Raters page={page} />
    </main>
  );
}

/** A link to a section leaves the address alone, because that holds the list's filter. */
function goToSection(event: MouseEvent) {
  const link = (event.target as Element).closest("a");
  const section = link && document.getElementById(link.hash.slice(1));
  if (!section || opensElsewhere(event)) return;
  event.preventDefault();
  goTo(section);
}

function Answer({ page }: { page: AgreementPage }) {
  const [words, tone] = page.Answer;
  const mean = page.Agreement.CorrectedMean;
  return (
    <section id="answer" class={`card answer ${tone}`}>
      <div>
        <Headline question={page.Question} answer={words} />
        <MainFigure page={page} />
        {page.Contest[0] && (
          <p>
            <a href="#against">{page.Contest[0]}</a>
          </p>
        )}
        {mean && (
          <p class="muted small">
            The judge's mean score over {plural(mean.Judged, "subject")} is {figure(mean.JudgeAlone.Value, 3)}. If the
            rated ones were drawn at random, people would give {figure(mean.Value, 3)} (95% interval{" "}
            {figure(mean.Low, 3)} to {figure(mean.High, 3)}).
          </p>
        )}
      </div>
      <dl>
        {page.VerdictGroups.map(({ Verdict: [verdict, itsTone], Count, Leaves }) => (
          <div class={itsTone}>
            <dt class="toned">{verdict}</dt>
            <dd>
              {Leaves.map(([key, name]) => (
                <a class="chip" title={name} href={addressOf({ criterion: key })}>
                  {name}
                </a>
              ))}
              {Count > Leaves.length && <span class="muted small">and {withCommas(Count - Leaves.length)} more</span>}
            </dd>
          </div>
        ))}
      </dl>
      <Warnings warnings={page.Agreement.Warnings} />
    </section>
  );
}

function MainFigure({ page }: { page: AgreementPage }) {
  const [row] = page.Rows;
  if (!row) return null;
  const { Subjects, Constant, MeanError, AlphaOrdinal } = row.Figures;
  const subjects = `${row.Key == null ? "overall score of " : ""}${plural(Subjects, "subject")}`;
  const { distance, range } = inUnits(row.Label.Units);
  if (Constant && MeanError != null) {
    return (
      <p>
        On the {subjects} that both rated, the judge is <b>{distance(MeanError)}</b> from people on average, on a scale
        of {range}. A constant judge, which reads nothing, is <b>{distance(Constant.MeanError)}</b> from them.
      </p>
    );
  }
  return AlphaOrdinal == null ? null : (
    <p>
      On the {subjects} with two or more ratings, alpha is <b>{figure(AlphaOrdinal)}</b>, where 1 is full agreement and
      0 is chance.
    </p>
  );
}
