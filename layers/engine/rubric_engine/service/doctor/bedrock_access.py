"""Whether a stack's parameters let its judge ask a Bedrock model, and what to deploy with if they do not."""

import re

from rubric_engine.aws.stack import Stack
from rubric_engine.judging.model import Model
from rubric_engine.providers.bedrock.failures import resources_of
from rubric_engine.service.doctor.findings import Finding

ELSEWHERE = (
    "The stack's parameters name this model, so look at its PermissionsBoundaryArn, the policy of the VPC's "
    "Bedrock endpoint and the organisation's policies."
)
_TOPIC = "Bedrock"
_NAMED_BY = {"BedrockModels": r":foundation-model/(.+)", "BedrockProfiles": r"[:-]inference-profile/(.+)"}


def access_finding(stack: Stack, model: Model) -> Finding:
    name = model.provider_name
    if "BedrockModels" not in stack.parameters:
        return Finding(_TOPIC, False, "this stack's release cannot use it. Run `sam build` and `sam deploy`.")
    wanted = {parameter: _ids(model, pattern) for parameter, pattern in _NAMED_BY.items()}
    if not any(wanted.values()):
        detail = f"the stack can be granted only foundation models and inference profiles, and {name!r} is neither."
        return Finding(_TOPIC, False, detail)

    overrides = []
    for parameter, ids in wanted.items():
        granted = _listed(stack, parameter)
        missing = [each for each in ids if each not in granted]
        if missing:
            overrides.append(f"{parameter}={','.join(granted + missing)}")
    if not wanted["BedrockModels"] and not _listed(stack, "BedrockModels"):
        overrides.append("BedrockModels=ID_OF_THE_MODEL_BEHIND_IT")
    if not overrides:
        return Finding(_TOPIC, True, f"the stack's parameters name {name}")
    fix = f"Add `{' '.join(overrides)}` to the parameter overrides of `sam deploy`."
    return Finding(_TOPIC, False, f"the judge's role lacks bedrock:InvokeModel on {name}. {fix}")


def _ids(model: Model, pattern: str) -> list[str]:
    return [found[1] for resource in resources_of(model) if (found := re.search(pattern, resource))]


def _listed(stack: Stack, parameter: str) -> list[str]:
    value = stack.parameters[parameter]
    return [] if value == "none" else value.split(",")
