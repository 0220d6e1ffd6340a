"""The steps of an alignment: check, estimate, split, learn, measure once, write."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rubric_engine import limits
from rubric_engine.errors import EvaluatorRefused, InvalidInput, unknown_name
from rubric_engine.evaluators.cut_points import fitted_to
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.judging.call import Call
from rubric_engine.judging.prompt_run import Message
from rubric_engine.judging.settings import Settings
from rubric_engine.parsing import read_stored
from rubric_engine.prompts.template_data import spelled
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.service.align.aligned_catalog import WORK, check_out, write_catalog
from rubric_engine.service.align.judge import AlignmentStopped, BatchJudge
from rubric_engine.service.align.people import read_people
from rubric_engine.service.evaluate.estimate import CostEstimate, estimate_cost
from rubric_engine.service.evaluate.options import Options
from rubric_engine.service.evaluate.session import Batch, Session
from rubric_engine.service.sources import GivenRubric
from rubric_engine.spelling import spell
from rubric_engine.stats.alignment.examples import LONGEST_SHOWN, MOST_CASES
from rubric_engine.stats.alignment.halves import FEWEST_IN_A_HALF, Halves, split
from rubric_engine.stats.alignment.learning import METHODS, PROMPT_FOLDS, Adjustments, Method, learn, with_examples
from rubric_engine.stats.alignment.proof import Alignment, prove
from rubric_engine.stats.alignment.ratings import Answers, Rated
from rubric_engine.whole_files import replacing

_RESULT = "result.json"
_SUFFIX = " (aligned)"


class Aligner:
    """Making one checks all the input, and pays for nothing."""

    def __init__(
        self,
        options: Options,
        rubric: GivenRubric,
        subjects: Path,
        columns: SubjectColumns,
        people: Path,
        out: Path,
        *,
        seed: int,
        only: str | None,
        tell: Callable[[str], None],
    ) -> None:
        if options.stack:
            raise InvalidInput(
                "align runs in process. Leave out ", spell("stack"), ", and publish its catalog with `rubric push`."
            )
        check_out(out)
        self._methods = _methods_named(only)
        self._out = out
        self._seed = seed
        self._tell = tell
        self._cache = options.cache or (out / WORK / "replies").resolve()
        session = Session(replace(options, cache=self._cache))

        with closing(session.prepare(rubric, subjects, columns)) as batch:
            version = _version_to_align(batch)
            found = read_people(people, version, batch.subjects)
        self.notes = batch.notes
        self._rubric = version.rubric
        shown = [example.text for leaf in self._rubric.leaves.values() for example in leaf.criterion.examples]
        self._halves = split(found.rated, seed, shown)
        self._keys, too_few = _keys_with_enough_ratings(self._rubric, self._halves)

        settings = batch.factory.setup.settings
        self._warnings = [*found.warnings, *too_few, *self._about_earlier_tries(settings)]
        self.judge = BatchJudge(session, batch.factory.evaluator, settings.replace(cut_points={}), tell)

    def estimate(self) -> CostEstimate:
        return estimate_alignment(self.judge, self._rubric, self._keys, self._halves, self._methods, self._cache)

    def run(self) -> Alignment:
        learning, held_out = self._halves.learning, self._halves.held_out
        work = self._out / WORK
        work.mkdir(parents=True, exist_ok=True)

        self._tell(f"Learning from {len(learning):,} subjects.")
        plain = self.judge.answers(self._rubric, learning)
        self._require_answers(plain)
        adjustments = learn(self._rubric, self._keys, learning, plain, self.judge, self._methods)
        rubric = self._named(adjustments.rubric)
        settings = self._with_cuts(rubric, adjustments)

        self._tell(f"Measuring on the {len(held_out):,} that were held out.")
        before = self.judge.answers(self._rubric, held_out, out=work / "before")
        after = self.judge.answers(rubric, held_out, settings, out=work / "after")
        self._require_answers(before)
        result = prove(adjustments, held_out, before, after, self._seed)
        result = result.replace(warnings=[*self._warnings, *self._about_the_judge()])

        write_catalog(self._out, self.judge.factory(rubric, settings).job(learning[0].subject))
        with replacing(work / _RESULT) as file:
            file.write(result.model_dump_json(indent=2))
        return result

    def _require_answers(self, answers: Answers) -> None:
        """A judge that mostly fails would otherwise read as one that nothing could help."""
        answered = sum(map(bool, answers.values()))
        if 2 * answered < len(answers):
            causes = "".join(f" {code}: {message.rstrip('.')}." for code, message in self.judge.failures.items())
            raise AlignmentStopped(
                f"The judge gave a level for only {answered:,} of {len(answers):,} subjects.{causes}"
            )

    def _named(self, taught: Rubric) -> Rubric:
        """Under its old name, a push would change every link that uses the old rubric."""
        if taught == self._rubric:
            return taught
        name = taught.name.removesuffix(_SUFFIX)[: limits.NAME_CHARACTERS - len(_SUFFIX)]
        return taught.replace(name=name + _SUFFIX)

    def _with_cuts(self, rubric: Rubric, adjustments: Adjustments) -> Settings:
        job = self.judge.factory(rubric).job(self._halves.learning[0].subject)
        cut_points = {
            key: fitted_to(job, key, {spelled(level): lowest for level, lowest in cuts.items()})
            for key, cuts in adjustments.cuts.items()
        }
        return self.judge.settings.replace(cut_points=cut_points)

    def _about_earlier_tries(self, settings: Settings) -> list[str]:
        warnings = []
        if settings.cut_points:
            warnings.append("The link's own cut points were set aside, so Before is without them.")
        path = self._out / WORK / _RESULT
        if path.is_file() and read_stored(Alignment, path.read_bytes(), str(path)).seed != self._seed:
            warnings.append("This folder holds a result for another seed. A seed picked by its result proves nothing.")
        return warnings

    def _about_the_judge(self) -> list[str]:
        failures = [
            f"Some calls failed, and no figure counts them. {code}: {message}"
            for code, message in self.judge.failures.items()
        ]
        return [*failures, *self.judge.warnings]


def _methods_named(only: str | None) -> Sequence[Method]:
    if only is None:
        return METHODS
    names = [name.strip().lower() for name in only.split(",")]
    for name in names:
        if name not in METHODS:
            raise unknown_name(f"method for {spell('only')}", name, METHODS)
    return [method for method in METHODS if method in names]


def _version_to_align(batch: Batch) -> RubricVersion:
    factory = batch.factory
    if factory.version is None:
        raise InvalidInput("Name the rubric to align: a file, a name in the catalog, or a link's.")
    if not factory.version.rubric.judged_keys:
        raise InvalidInput("Rules answer every leaf of this rubric, so there is no judge to align.")
    if not (factory.evaluator.plans_ahead and factory.setup.first_models):
        raise EvaluatorRefused(f"align is for LLM, Decision, Cascade and Agent, not {factory.setup.evaluator_name}.")
    return factory.version


def _keys_with_enough_ratings(rubric: Rubric, halves: Halves) -> tuple[list[str], list[str]]:
    """The keys to align, and a warning for each of the others."""

    def ratings_short(key: str) -> int:
        counts = (sum(key in each.opinions for each in half) for half in (halves.learning, halves.held_out))
        return 2 * max(0, FEWEST_IN_A_HALF - min(counts))

    short = {key: ratings_short(key) for key in rubric.judged_keys}
    reasons = [
        f"{key!r} has too few ratings to align: it needs about {short[key]} more." for key in short if short[key]
    ]
    if len(reasons) == len(short):
        raise InvalidInput(" ".join(reasons[:5]))
    return [key for key in short if not short[key]], reasons


def estimate_alignment(
    judge: BatchJudge, rubric: Rubric, keys: Sequence[str], halves: Halves, methods: Collection[Method], cache: Path
) -> CostEstimate:
    learning, held_out = halves.learning, halves.held_out

    def cost_of(asked: Rubric, rated: Sequence[Rated], stored: Path | None = None) -> CostEstimate:
        return estimate_cost(judge.batch(asked, rated), None, stored)

    parts = [cost_of(rubric, [*learning, *held_out], cache)]
    longest = rubric
    if "guidance" in methods:
        parts += [cost_of(rubric, learning), _drafts(judge, rubric, keys, learning)]
    if "examples" in methods:
        longest = rubric.with_leaves(with_examples([rubric.leaves[key] for key in keys], learning, {}))
        parts.append(cost_of(longest, learning))
    if set(methods) - {"cuts"}:
        parts.append(cost_of(longest, [*learning, *held_out] if "cuts" in methods else held_out))
    return CostEstimate.sum_of(parts)


def _drafts(judge: BatchJudge, rubric: Rubric, keys: Sequence[str], learning: Sequence[Rated]) -> CostEstimate:
    """One for each fold and one at the end, each on the longest subjects that it could be shown."""
    texts = sorted(("".join(each.subject.parts.values())[:LONGEST_SHOWN] for each in learning), key=len)
    cases = Message(role="user", content="".join(texts[-MOST_CASES:]))
    drafts = CostEstimate(evaluations=0, counted=True)
    for key in [*keys] * (PROMPT_FOLDS + 1):
        drafts.add(Call(id="", model=judge.writer(rubric), messages=[cases], keys=(key,)))
    return drafts
