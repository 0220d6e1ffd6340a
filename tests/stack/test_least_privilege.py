"""The emulator ignores IAM, so the calls recorded during all the stack's tests are held against the policies."""

import json
from fnmatch import fnmatchcase

import pytest

from tests.support.drivers import lines

FUNCTIONS = ("Intake", "Judge", "Advance", "Recover", "Publish", "Monitor", "Seed")
MANAGED = ("Submitter", "Reader", "CatalogAdmin", "Curator")
POLLING = "Lambda polls the event source with the function's role"
LARGE = "needed only when this function meets a record too large for an item"
MISSING = "it makes S3 tell a missing key from a denial"
AFTER_A_FAULT = "needed only after a fault in this function"
READING_A_STREAM = dict.fromkeys(
    ["dynamodb:*Stream* *", "dynamodb:GetRecords *", "dynamodb:GetShardIterator *"], POLLING
) | {"sqs:SendMessage *": "Lambda sends what it gives up with the function's role"}
UNUSED_BECAUSE = {
    "*": dict.fromkeys(["sqs:ReceiveMessage *", "sqs:DeleteMessage *", "sqs:GetQueueAttributes *"], POLLING)
    | {"s3:ListBucket *": MISSING},
    "Seed": {"dynamodb:DeleteItem * later-prompt": "needed only on a stack that has prompts to migrate"},
    "Publish": READING_A_STREAM,
    "Monitor": READING_A_STREAM
    | dict.fromkeys(["s3:GetObject */evaluations/[*] *", "s3:GetObject */catalog/[*] *"], LARGE),
    "Intake": {"s3:GetObject */evaluations/[*] *": LARGE, "sqs:ChangeMessageVisibility *": AFTER_A_FAULT},
    "Judge": dict.fromkeys(["s3:PutObject */evaluations/[*] *", "s3:GetObject */bodies/[*] *"], LARGE),
    "Recover": dict.fromkeys(["s3:*Object */evaluations/[*] *", "s3:GetObject */bodies/[*] *"], LARGE)
    | {"sqs:ChangeMessageVisibility *": AFTER_A_FAULT},
}


def listed(value):
    return value if isinstance(value, list) else [value]


def grants(documents):
    statements = [each for document in documents for each in document["Statement"]]
    return {
        (action, arn, key)
        for each in statements
        for action in listed(each["Action"])
        for arn in listed(each["Resource"])
        for key in partitions(each)
    }


def partitions(statement):
    return statement.get("Condition", {}).get("ForAllValues:StringLike", {}).get("dynamodb:LeadingKeys", ["*"])


def resource(call, local):
    where = "us-east-1:000000000000"
    if "TableName" in call:
        return f"arn:aws:dynamodb:{where}:table/{call['TableName']}" + (
            f"/index/{call['IndexName']}" if "IndexName" in call else ""
        )
    if call["Action"] == "s3:ListBucket":
        return f"arn:aws:s3:::{call['Bucket']}"
    if "Bucket" in call:
        return f"arn:aws:s3:::{call['Bucket']}/{call['Key']}"
    if "QueueUrl" in call:
        return f"arn:aws:sqs:{where}:{call['QueueUrl'].rpartition('/')[2]}"
    if "SecretId" in call:
        return f"arn:aws:secretsmanager:{where}:secret:{call['SecretId']}-AbCdEf"
    if "TopicArn" in call:
        return call["TopicArn"]
    if "StackName" in call:
        return local.client("cloudformation").describe_stacks(StackName="rubric-local")["Stacks"][0]["StackId"]
    if call["Action"] == "events:PutEvents":
        return f"arn:aws:events:{where}:event-bus/default"
    return call.get("executionArn") or call.get("stateMachineArn") or local.stack.names.state_machine_arn


@pytest.fixture(scope="module")
def used(local):
    calls = {json.dumps(call | {"ItemBytes": 0}): call for call in lines(local.recording["AWS_CALL_LOG"])}.values()
    return lambda by: {
        (call["Action"], resource(call, local), call.get("LeadingKey", "")) for call in calls if call["By"] == by
    }


def allows(grant, call):
    return grant[0] == call[0] and fnmatchcase(call[1], grant[1]) and fnmatchcase(call[2], grant[2])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_granted_what_it_uses_and_no_more(local, used, name, request):
    iam, role = local.client("iam"), local.resources[f"{name}FunctionRole"]
    policies = iam.list_role_policies(RoleName=role)["PolicyNames"]
    granted = grants(iam.get_role_policy(RoleName=role, PolicyName=each)["PolicyDocument"] for each in policies)
    calls = used(local.resources[f"{name}Function"])
    assert not [action for action, *_ in granted if "*" in action]
    assert not [call for call in calls if not any(allows(grant, call) for grant in granted)]
    if request.config.option.keyword or request.config.args != ["tests"]:
        pytest.skip("only the whole suite uses every grant")
    excused = UNUSED_BECAUSE["*"] | UNUSED_BECAUSE.get(name, {})
    unused = [" ".join(grant) for grant in granted if not any(allows(grant, call) for call in calls)]
    assert not [grant for grant in unused if not any(fnmatchcase(grant, pattern) for pattern in excused)]


def test_the_exported_policies_cover_every_command(local, used):
    iam = local.client("iam")
    arns = [local.resources[f"{name}Policy"] for name in MANAGED]
    granted = grants(iam.get_policy_version(PolicyArn=arn, VersionId="v1")["PolicyVersion"]["Document"] for arn in arns)
    calls = {call for call in used(None) if call[0] != "sts:GetCallerIdentity"}  # which needs no permission
    assert not [call for call in calls if not any(allows(grant, call) for grant in granted)]
    assert not [action for action, *_ in granted if "*" in action or "Scan" in action]
