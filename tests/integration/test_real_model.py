"""The 135M model has no judgment, so this checks only that a real server takes our requests and that we read it."""

from tests.support.drivers import simple
from tools import local_model


def test_a_real_model_answers_in_the_strict_format(here, built, tmp_path):
    rubric = simple({"Key": "polite", "Description": "Is polite."}, NotApplicablePolicy="NotAllowed")
    with local_model.serving(local_model.FORMAT_ONLY, tmp_path) as url:
        here.add_model(
            "tiny", Model=local_model.FORMAT_ONLY.name, BaseURL=url, Logprobs=True, Parameters={"temperature": 0}
        )
        finished = here.evaluate(rubric, ["Thank you!"], "--model", "tiny", "--evaluator", "Decision")
    [run] = finished.prompt_runs
    assert (finished.one["Status"], finished.criteria["polite"]["Level"] in {"Met", "Not met"}) == ("Submitted", True)
    assert "".join(token["Text"] for token in run["Reply"]["Tokens"]).strip() == run["Reply"]["Content"].strip()
    assert run["InputTokens"] > 50
