"""The mean that people would have given, from a judge's scores on all subjects and theirs on a random few."""

from collections.abc import Mapping
from math import sqrt
from statistics import covariance, fmean, variance

from rubric_engine.rubrics.scoring import PLACES
from rubric_engine.stats.intervals import IntervalEstimate, mean_estimate, t_quantile

FEWEST_RATED = 50
FEWEST_DISAGREEMENTS = 10


class CorrectedMean(IntervalEstimate):
    """`Low` and `High` bound the mean of subjects like these; `TheseSubjects` bounds that of the judged ones alone."""

    these_subjects: IntervalEstimate
    judge_alone: IntervalEstimate
    people_alone: IntervalEstimate
    judged: int
    rated: int
    disagreements: int
    judge_weight: float


def corrected_mean(judge: Mapping[str, float], people: Mapping[str, float]) -> CorrectedMean | None:
    """Prediction-powered inference with a tuned weight. None if too few of the judged subjects were rated."""
    rated = [subject for subject in people if subject in judge]
    if len(rated) < FEWEST_RATED:
        return None
    truth, guess = [people[subject] for subject in rated], [judge[subject] for subject in rated]
    # The slope gives the least variance. It is 0 for a useless judge, which leaves the people's own mean.
    spread = variance(guess)
    slope = covariance(guess, truth) / spread if spread else 0.0
    weight = min(1.0, max(0.0, slope))
    residuals = [actual - weight * guessed for actual, guessed in zip(truth, guess, strict=True)]
    mean = weight * fmean(judge.values()) + fmean(residuals)

    # Two stages of sampling: the judged subjects from all that are like them, then the rated from the judged.
    from_judging = variance(truth) / len(judge)
    from_rating = variance(residuals) * (len(rated) - 1) / (len(rated) - 2) * (1 / len(rated) - 1 / len(judge))

    def estimate(error_variance: float) -> IntervalEstimate:
        margin = t_quantile(len(rated) - 2) * sqrt(error_variance)
        return IntervalEstimate.between(mean, mean - margin, mean + margin)

    return CorrectedMean(
        **dict(estimate(from_judging + from_rating)),
        these_subjects=estimate(from_rating),
        judge_alone=mean_estimate(judge.values()),
        people_alone=mean_estimate(truth),
        judged=len(judge),
        rated=len(rated),
        disagreements=sum(round(actual - guessed, PLACES) != 0 for actual, guessed in zip(truth, guess, strict=True)),
        judge_weight=round(weight, PLACES),
    )
