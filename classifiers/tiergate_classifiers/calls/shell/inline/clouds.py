"""Calls to a cloud's SDK that change what runs or is kept there."""

import re

from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.inline.calls import Invocation, Value

CLIENT: Value = [marks.UNKNOWN + "\0client"]  # an SDK's client, and whatever is got from one

_SDK = re.compile(
    r"boto(?:3|core)|aws-sdk|google[.-]cloud|googleapi|\bazure[./]|kubernetes|firebase.admin|\bminio\b|\bhcloud\b"
    r"|\bpydo\b|digitalocean|[Cc]loud[Ff]lare|openstack|\bBucket=|\bInstanceIds="
)
_STAND_IN = re.compile(
    r"(?i)\bmoto\b|\bmock|stubber|localstack|emulator|azurite|endpoint\w{0,4}\W{1,8}(?:https?://)?(?:localhost|127\.0)"
)
_MAKES_CLIENT = re.compile(
    r"(?:ai(?:o)?)?boto3\.\w+|.*\.(?:client|resource|create_client|makeApiClient)|AWS\.\w+|discovery\.build"
    r"|(?:.*\.)?(?:\w{0,40}(?:V1|V2|Objects)\w{0,12}Api|Minio|Storage|BigQuery|Cloud[Ff]lare|S3|EC2)"
    r"|(?:storage|bigquery|pubsub\w*|firestore|compute\w*|hcloud|pydo)\.\w*Client"
    r"|\w{1,40}(?:Service|Management|Container|Blob)Client(?:\.from\w+)?"
)
_DESTROYS = word_set("delete terminate deregister destroy purge revoke detach stop reboot disable deallocate")
_CHANGES = word_set("create update modify patch replace attach authorize restore scale")
# Single records and messages, and what is made only on this side of the connection.
_SMALL = word_set("item message messages document presigned signed client paginator waiter multipart session reader")
_SETTINGS = word_set("policy acl lifecycle versioning encryption cors website block parameter secret")


class Clouds:
    def __init__(self, code: str) -> None:
        self.in_use = _SDK.search(code) is not None and not _STAND_IN.search(code)

    @staticmethod
    def gives_client(invocation: Invocation) -> bool:
        name = invocation.name
        return invocation.receiver == CLIENT or (len(name) < 100 and _MAKES_CLIENT.fullmatch(name) is not None)

    @staticmethod
    def effect(invocation: Invocation) -> str | None:
        """`deploy` or `upload`. A call is the SDK's by its receiver, or by the way that its parameters are spelt."""
        said = words(invocation.name.rpartition(".")[2])
        is_command = said[-1:] == ("command",) and invocation.name[:1].isupper()
        by_keywords = "." in invocation.name and any(keyword[:1].isupper() for keyword in invocation.keywords)
        if not (invocation.receiver == CLIENT or is_command or by_keywords) or not _SMALL.isdisjoint(said):
            return None
        verb, *subject = (said[1:] if said[:1] in (("begin",), ("batch",)) else said) or ("",)
        if verb == "upload" or (verb, *subject[:1]) == ("put", "object"):
            return "upload"
        sets = (verb == "put" and not _SETTINGS.isdisjoint(subject)) or (verb, *subject[:1]) == ("run", "instances")
        removes = verb == "remove" and bool(subject)
        return "deploy" if verb in _DESTROYS or (verb in _CHANGES and subject) or sets or removes else None
