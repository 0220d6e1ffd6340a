"""The JUnit report: a low score is a failure, a judge's failure is an error, and an unfinished one is skipped."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rubric_engine.analysis.run_records import FAILURES, LOW_SCORES, UNFINISHED, RunRecords, answer, verdict
from rubric_engine.judging.evaluation import Evaluation

_TAGS = dict.fromkeys(LOW_SCORES, "failure") | dict.fromkeys(FAILURES, "error") | dict.fromkeys(UNFINISHED, "skipped")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def junit_report(run: RunRecords) -> str:
    tags = Counter(_TAGS.get(verdict(each)) for each in run.evaluations)
    counts = {"tests": tags.total(), "failures": tags["failure"], "errors": tags["error"], "skipped": tags["skipped"]}
    attributes = {"name": run.name} | {name: str(count) for name, count in counts.items()}
    root = Element("testsuites", attributes)
    suite = SubElement(root, "testsuite", attributes)
    names = Counter(map(_name, run.evaluations))
    for each in run.evaluations:
        name = _name(each) if names[_name(each)] == 1 else f"{_name(each)} [{each.evaluation_id}]"
        case = SubElement(suite, "testcase", classname=each.rubric.name if each.rubric else run.name, name=name)
        if tag := _TAGS.get(verdict(each)):
            kind = each.error.code if each.error else verdict(each)
            SubElement(case, tag, type=kind, message=_message(run, each)).text = _answers(each)
        else:
            SubElement(case, "system-out").text = f"{_message(run, each)}\n{_answers(each)}"
    indent(root)
    document = _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'


def _name(evaluation: Evaluation) -> str:
    name = evaluation.subject_id or evaluation.evaluation_id
    return f"{name} ({evaluation.rater})" if evaluation.rater else name


def _message(run: RunRecords, evaluation: Evaluation) -> str:
    if evaluation.error:
        return evaluation.error.message
    facts = [verdict(evaluation)]
    if evaluation.is_scored:
        facts.append(f"score {evaluation.normalized_score:g}")
        facts += [f"threshold {threshold:g}"] if (threshold := run.threshold(evaluation)) is not None else []
        facts += [f"gate {each.key} failed" for each in evaluation.criteria if each.gate_failed]
    elif evaluation.completeness is not None:
        facts.append(f"completeness {evaluation.completeness:g}")
    return ", ".join(facts)


def _answers(evaluation: Evaluation) -> str:
    return "\n".join(
        f"{each.key}: {given}" + (f" - {each.rationale}" if each.rationale else "")
        for each in evaluation.criteria
        if (given := answer(each)) is not None
    )
