"""The checks that `rubric doctor` makes of this machine's settings."""

from collections.abc import Iterator

from rubric_engine.errors import InvalidInput
from rubric_engine.evaluators.built_in.llm import LLMRubricEvaluator
from rubric_engine.evaluators.plugins.runner import RubricPromptRunner
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.settings import Settings
from rubric_engine.service.doctor.findings import Finding, judge_finding, prompts_finding, smallest_job
from rubric_engine.service.evaluate.options import check_keys, local_catalog, price_notes


def examine_here(given: Catalog, settings: Settings) -> Iterator[Finding]:
    """The call goes past any cache and is not retried, so that it tells how things stand now."""
    catalog = local_catalog(given, settings, {"RetrySeconds": 0})
    yield prompts_finding(catalog)
    try:
        job = smallest_job(catalog, settings)
        check_keys(job.setup.all_models)
    except InvalidInput as error:
        yield Finding("Model", False, str(error))
        return
    for note in price_notes(job.setup.all_models):
        yield Finding("Prices", True, note)
    # Each is asked on its own. A broken fallback would otherwise show only on the day that it is needed.
    for model in job.setup.all_models:
        alone = smallest_job(catalog, settings.replace(model_id=model.name, no_fallback=True))
        yield judge_finding(RubricPromptRunner().run_job(LLMRubricEvaluator(), alone))
