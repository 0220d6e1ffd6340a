import json
from types import SimpleNamespace

from rubric_engine.aws.steps.publish import publish
from rubric_engine.aws.steps.runtime import metrics
from tools.paths import ROOT


class Bus:
    """Refuses one entry under HTTP 200, as EventBridge can."""

    def __init__(self, refused):
        self.refused, self.heard = refused, []

    @property
    def event_bridge(self):
        return SimpleNamespace(put_events=self.put_events)

    def put_events(self, Entries):
        ids = [json.loads(entry["Detail"])["EvaluationID"] for entry in Entries]
        self.heard += ids
        return {
            "Entries": [{"ErrorCode": "InternalFailure"} if each == self.refused else {"EventId": "1"} for each in ids]
        }


def stream():
    [sample] = json.loads((ROOT / "events" / "publish.json").read_text())["Records"]
    image = sample["dynamodb"]["NewImage"]
    return [
        {"dynamodb": {"SequenceNumber": str(n), "NewImage": image | {"EvaluationID": {"S": f"e{n}"}}}}
        for n in range(25)
    ]


def test_a_refused_event_is_read_from_the_stream_again():
    bus = Bus("e13")
    assert publish(bus, "stack", stream()) == {"batchItemFailures": [{"itemIdentifier": "13"}]}
    assert bus.heard == [f"e{n}" for n in range(20)]
    assert len(metrics.metric_set["Passed"]["Value"]) == 13
    metrics.clear_metrics()


def test_a_record_that_cannot_be_read_is_named_alone_and_raises_no_event():
    records, bus = stream(), Bus(None)
    del records[3]["dynamodb"]["NewImage"]["FinishedAt"]
    assert publish(bus, "stack", records) == {"batchItemFailures": [{"itemIdentifier": "3"}]}
    assert bus.heard == ["e0", "e1", "e2"]
    metrics.clear_metrics()


def test_a_change_of_meta_raises_no_second_event():
    records, bus = stream()[:2], Bus(None)
    records[0]["dynamodb"]["NewImage"]["Announced"] = {"BOOL": True}
    publish(bus, "stack", records)
    assert bus.heard == ["e1"]
    metrics.clear_metrics()
