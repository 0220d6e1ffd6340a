"""The dashboard and the alarms, held against the metrics that the functions log."""

import json
import time
from typing import get_args

from rubric_engine.rubrics.results import Outcome
from tests.support.drivers import eventually, simple
from tests.support.template import properties_of, resources
from tools.local_stack import STACK_NAME

NAMESPACE = "RubricEngine"


def shown_metrics():
    widgets = json.loads(resources()["Dashboard"]["Properties"]["DashboardBody"])["widgets"]
    rows = [row for widget in widgets for row in widget["properties"]["metrics"]]
    return {name for namespace, name, *_ in rows if namespace == NAMESPACE}


def alarmed_metrics():
    alarms = properties_of(resources(), "CloudWatch::Alarm").values()
    return {alarm["MetricName"] for alarm in alarms if alarm["Namespace"] == NAMESPACE}


def logged_lines(local, since):
    logs = local.client("logs")
    for group in logs.describe_log_groups()["logGroups"]:
        for event in logs.filter_log_events(logGroupName=group["logGroupName"], startTime=int(since * 1000))["events"]:
            yield from event["message"].splitlines()


def emitted_metrics(local, since):
    """Those that CloudWatch would file under the namespace and the stack's name."""
    records = [json.loads(line) for line in logged_lines(local, since) if "CloudWatchMetrics" in line]
    names = set()
    for record in records:
        [directive] = record["_aws"]["CloudWatchMetrics"]
        filed_under = (directive["Namespace"], directive["Dimensions"], record["service"])
        if filed_under == (NAMESPACE, [["service"]], STACK_NAME):
            names |= {metric["Name"] for metric in directive["Metrics"]}
    return names


def test_a_passing_evaluation_emits_every_metric_in_use_but_the_other_outcomes(stack):
    since = time.time()

    def has_logged_them():
        """The emulator may file an invocation's last line only with the next, so each try invokes them all."""
        assert stack.judge(stack.request(simple("a")))["Outcome"] == "Passed"
        stack.local.invoke("RecoverFunction", {"Check": "Calls"})
        return emitted_metrics(stack.local, since) >= {"CallLatency", "Passed", "CallsStalled"}

    eventually(has_logged_them)
    other_outcomes = set(get_args(Outcome)) - {"Passed"}
    in_use = shown_metrics() | alarmed_metrics()
    assert in_use - other_outcomes - emitted_metrics(stack.local, since) == set()


def test_the_dashboard_shows_every_outcome():
    assert set(get_args(Outcome)) - shown_metrics() == set()
