"""What the words of a tool's name say that it does."""

from collections.abc import Sequence
from typing import Literal

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.services import vocabulary

Action = Literal["list", "read", "run", "change", "delete", "send", "upload", "push", "publish", "deploy", "drop"]

# Mildest first.
_VERBS: dict[Action, str] = {
    "list": "list ls stat exists glob tree",
    "read": """
        get read view show describe search find query lookup look fetch retrieve load check count inspect cat head
        tail grep scan browse open navigate visit preview peek watch wait poll select calculate compute estimate
        analyze analyse summarize summarise explain compare diff validate verify parse translate recall ask think
        status info details history logs scrape crawl extract ping resolve
    """,
    "run": "run exec execute eval evaluate spawn launch invoke call",
    "change": """
        store copy cp make mkdir touch generate export download reset revoke book reserve schedule reschedule order buy
        purchase subscribe unsubscribe close reopen reject accept decline block unblock mark tag label merge commit
        install uninstall join leave exchange return click fill type press chmod chown fork rerun retry
    """,
    "delete": "unlink trash shred",
    "send": """
        send post mail email message text sms dm reply respond forward notify alert broadcast tweet share invite
        submit comment transfer pay wire refund remit withdraw deposit charge donate dispatch announce
    """,
    "upload": "upload",
    "push": "push",
    "publish": "publish unpublish release",
    "deploy": "deploy redeploy undeploy provision deprovision rollout",
    "drop": "drop truncate flushall flushdb",
}
# A tool's name may use any verb that a command may, but for those that are mostly nouns in a name.
_SHARED: dict[Action, frozenset[str]] = {
    "change": vocabulary.CHANGES | vocabulary.DISRUPTS,
    "delete": vocabulary.REMOVES | vocabulary.DESTROYS,
}
_NOUNS = word_set("issue up down seed roll empty clean mb rb seal")
_ACTIONS = {verb: action for action, verbs in _SHARED.items() for verb in verbs - _NOUNS}
_ACTIONS |= {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}
_STRENGTH = {action: rank for rank, action in enumerate(_VERBS)}
# Verbs that may lead a name as its subject, as in `email_search`.
_SUBJECTS = word_set("""
    order email mail message sms post comment tweet alert invite transfer refund release deploy rollout commit tag
    label schedule book store archive run call
""")
# Verbs that may end a name as its object, as in `get_order`.
_OBJECTS = _SUBJECTS | word_set("""
    list tree query view check count head status info details history logs diff scan preview set patch export
    import download purchase merge block lock change update return exchange type trash text dm reply share wire
    deposit charge upload push copy start stop sync mark grant fork upgrade rollback failover
    cleanup shutdown pause
""")
_REPORTS = word_set("status history logs list details info")
_CONJUNCTIONS = word_set("and or then")
_DATA_STORES = word_set("table tables database databases db schema collection keyspace index bucket dataset")
_RECORDS = word_set("records rows data documents entries")
_MESSAGES = word_set("message messages event events notification notifications sms alert")
_ARTEFACTS = word_set("package version image build artifact app")
_INFRASTRUCTURE = vocabulary.INFRASTRUCTURE | {"stack"}
_CODE_HOST_OBJECTS = word_set("pr repo repository release gist")


def action_of(name: Sequence[str], qualified: Sequence[str]) -> Action | None:
    """The action in a tool's own words, if any. `qualified` also has the words of its server's name."""
    action = _verb(name)
    subjects = set(name[1:] if name and name[0] in _ACTIONS else name)
    if action in ("push", "publish") and subjects & _MESSAGES:
        return "send"
    if action == "publish" and name[0] == "release" and subjects and not subjects & _ARTEFACTS:
        return "change"  # a lock, a seat or a hold
    if (
        action == "drop"
        and {"drop", "truncate"} & set(name)
        and subjects
        and not subjects & (_DATA_STORES | _RECORDS | {"all", "column"})
    ):
        return "change"
    whole_store = action == "delete" and name[-1] in _DATA_STORES and not subjects & {"from", "in"}
    if whole_store or (action == "delete" and "all" in subjects and subjects & _RECORDS):
        return "drop"
    is_request = "request" in subjects and not {"pull", "merge"}.isdisjoint(name)
    if action in ("change", "delete", "send"):
        if _INFRASTRUCTURE.intersection(map(vocabulary.singular, qualified)):
            return "deploy"
        if vocabulary.CODE_HOSTS.intersection(qualified) or name[-1] in _CODE_HOST_OBJECTS or is_request:
            return "publish"
    return action


def _verb(name: Sequence[str]) -> Action | None:
    """The strongest of the verbs in a name such as `find_and_replace`, `issue_delete` or `email_search`."""
    found = [(at, word) for at, word in enumerate(name) if word in _ACTIONS]
    if not found:
        return None
    (first_at, first), (last_at, last) = found[0], found[-1]
    verbs = [word for at, word in found[1:] if name[at - 1] in _CONJUNCTIONS]
    following = name[first_at + 1] if first_at < last_at else ""
    is_verb = following in _ACTIONS and following not in _OBJECTS
    is_report = following in _REPORTS and first_at + 2 == len(name)
    verbs.append(following if first in _SUBJECTS and (is_verb or is_report) else first)
    if last_at == len(name) - 1 and last not in _OBJECTS:
        verbs.append(last)
    return max((_ACTIONS[verb] for verb in verbs), key=_STRENGTH.__getitem__)
