"""AWS's codes decide what an error means, whatever its message says."""

from types import SimpleNamespace

import boto3
import pytest
from aws_lambda_powertools.utilities.parameters import GetParameterError
from botocore.exceptions import ClientError
from botocore.stub import Stubber

from rubric_engine import InvalidInput
from rubric_engine.aws.requests import fetch_subject
from rubric_engine.aws.stack import Names, Stack
from rubric_engine.aws.steps.judge import ModelKeys
from rubric_engine.aws.tables.items import DynamoTable
from rubric_engine.errors import AuthenticationFailed, InvalidSubject
from rubric_engine.judging.model import Model
from rubric_engine.judging.request import Request
from rubric_engine.records import now


def failing_client(service, operation, code, message, **fields):
    client = boto3.client(service, endpoint_url="http://127.0.0.1")
    stubber = Stubber(client)
    stubber.add_client_error(operation, code, message, modeled_fields=fields)
    stubber.activate()
    return client


def write_together(code, message, *reasons):
    cancelled = [{"Code": reason} for reason in reasons]
    fields = {"CancellationReasons": cancelled} if cancelled else {}
    client = failing_client("dynamodb", "transact_write_items", code, message, **fields)
    table = DynamoTable(SimpleNamespace(dynamodb=client), "catalog")
    return table.write_together(table.put_request({"Name": "a"}), table.put_request({"Name": "b"}))


@pytest.mark.parametrize("reason", ["ConditionalCheckFailed", "TransactionConflict"])
def test_a_transaction_that_lost_to_another_writer_is_false(reason):
    assert write_together("TransactionCanceledException", "About ValidationError", "None", reason) is False


def test_a_transaction_with_an_invalid_item_raises():
    with pytest.raises(ClientError, match="TransactionCanceledException"):
        write_together("TransactionCanceledException", "Cancelled", "ConditionalCheckFailed", "ValidationError")


def test_a_transaction_that_was_refused_raises():
    with pytest.raises(ClientError, match="AccessDeniedException"):
        write_together("AccessDeniedException", "No")


@pytest.mark.parametrize(
    ("code", "raised"),
    [
        ("ResourceNotFoundException", AuthenticationFailed),
        ("AccessDeniedException", AuthenticationFailed),
        ("InvalidRequestException", AuthenticationFailed),
        ("ValidationException", AuthenticationFailed),
        ("ThrottlingException", GetParameterError),
        ("InternalServiceError", GetParameterError),
    ],
)
def test_only_a_secret_that_can_never_be_read_is_final(code, raised):
    client = failing_client("secretsmanager", "get_secret_value", code, "About the secret stack/AccessDenied")
    keys = ModelKeys(SimpleNamespace(client=lambda _: client))
    with pytest.raises(raised):
        keys.find(Model(name="m", api_key_secret="stack/AccessDenied"))


def bucket_that_answers(code):
    tables = dict.fromkeys(("catalog_table", "evaluations_table", "prompt_runs_table"), "table")
    stack = Stack(Names(**tables, bucket="bucket", state_machine_arn="arn"), name="s")
    stack.s3 = failing_client("s3", "get_object", code, "Not authorized to perform kms:Decrypt")
    return stack


def test_only_a_missing_key_is_no_such_object():
    assert bucket_that_answers("NoSuchKey").get_object("jobs/a.json") is None
    with pytest.raises(ClientError, match="kms:Decrypt"):
        bucket_that_answers("AccessDenied").get_object("jobs/a.json")


@pytest.mark.parametrize("paths", [None, {"ID": "s", "Images": ["a.png"]}], ids=["S3Key", "path"])
def test_an_upload_that_is_denied_fails_its_request_with_that_cause(paths):
    request = Request.model_validate({"Rubric": "r", "Subject": {"ID": "s", "S3Key": "subjects/a.png"}})
    with pytest.raises(InvalidSubject, match=r"denied access to 'subjects/a\.png'.*KMS key"):
        fetch_subject(bucket_that_answers("AccessDenied"), request, paths)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("CREATE_IN_PROGRESS", "is still being created"),
        ("REVIEW_IN_PROGRESS", "confirm its change set"),
        ("ROLLBACK_COMPLETE", "could not be created"),
        ("CREATE_COMPLETE", "lacks an output of rubric-engine"),
    ],
)
def test_a_stack_with_no_outputs_is_refused_with_the_true_cause(status, words):
    described = {"Stacks": [{"StackName": "s", "StackStatus": status, "CreationTime": now()}]}
    cloudformation = SimpleNamespace(describe_stacks=lambda **_: described)
    with pytest.raises(InvalidInput, match=words):
        Stack.named("s", SimpleNamespace(client=lambda *_, **__: cloudformation))
