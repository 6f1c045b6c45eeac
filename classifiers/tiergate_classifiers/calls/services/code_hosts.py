"""What a change on GitHub, GitLab or their like amounts to, from the words of its command, route or tool."""

import re
from collections.abc import Iterable, Mapping, Sequence

from tiergate_classifiers.calls.facts import HostAct
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.services.vocabulary import singular

API_HOSTS = word_set("api.github.com uploads.github.com gitlab.com api.bitbucket.org codeberg.org")

# No request covers these: they release, grant, approve, or change the repository itself.
_BEYOND_ASKING = word_set("""
    release secret variable gist snippet dispatch dispatche protection ruleset hook key collaborator member approve
    approval transfer dismiss dismissal deployment environment rebase ref content setting
""")
_DELETES = word_set("delete remove")
_DETACHABLE = word_set("label assignee reviewer reaction pending sub")
_COMMENTS = word_set("comment note reply review thread discussion reaction")
_REVIEWERS = word_set("reviewer ready copilot")
_PULL_REQUESTS = word_set("pr mr pull pullrequest")
_MERGE_REQUEST = re.compile(r"\bmerge request\b")
_ROUTE = re.compile(
    r"/?(?:api/v\d/|2\.0/)?(?:(?:repos|repositories)/[^/]+/[^/]+|projects/[^/]+|(user|orgs/[^/]+))(/.*)?"
)
_NUMBER = re.compile(r"(?:[#!]|https?://\S*/(?:pull|issues|merge_requests)/)?(\d{1,9})(?:[/#]\S*)?")
_ROUTE_NUMBER = re.compile(r"/(?:pulls|issues|merge_requests|pullrequests)/(\d{1,9})(?:/|\Z)")
_NUMBER_KEYS = ("pullnumber", "prnumber", "issuenumber", "mergerequestiid", "issueiid", "number")
_BRANCH_KEYS = ("head", "sourcebranch", "headrefname")
_DELETES_BRANCH = ("deletebranch", "shouldremovesourcebranch", "removesourcebranch")


def act_of(said: Iterable[str]) -> HostAct | None:
    text = _MERGE_REQUEST.sub("mr", " ".join(map(singular, said)))
    named = set(text.split())
    if named & _BEYOND_ASKING or (named & _DELETES and not named & _DETACHABLE):
        return None
    if named & {"rerun", "rerequest", "retry"}:
        return "rerun"
    if named & _COMMENTS and not named & _REVIEWERS and "request review" not in text.replace("pull request", ""):
        return "comment"
    if named & _PULL_REQUESTS:
        return "merge" if named & {"merge", "automerge", "accept", "enqueue"} else "pull_request"
    if "issue" in named:
        return "issue"
    if named & {"labelable", "assignable", "copilot"} or "request review" in text:
        return "pull_request"
    return "repository" if "fork" in named or named in ({"create", "repo"}, {"create", "repository"}) else None


def attributes_of(said: Iterable[str], fields: Mapping[str, str]) -> dict[str, str]:
    """The attributes of a `publish`. The fields' keys are as `fold_key` spells them."""
    approves = any(fields.get(key, "").lower() in ("approve", "approved") for key in ("event", "state", "action"))
    act = None if approves else act_of(said)
    if act is None:
        return {}
    number = next((found[1] for key in _NUMBER_KEYS if (found := _NUMBER.fullmatch(fields.get(key, "")))), "")
    branch = next((fields[key].rpartition(":")[2] for key in _BRANCH_KEYS if key in fields), "")
    deletes = act == "merge" and any(fields.get(key, "").lower() == "true" for key in _DELETES_BRANCH)
    attributes = {
        "act": act,
        "number": number,
        "branch": branch * ("*" not in branch),
        "delete_branch": "true" * deletes,
    }
    return {key: value for key, value in attributes.items() if value}


def is_number(word: str) -> bool:
    """Whether the word gives a pull request or an issue by its number or its URL."""
    return _NUMBER.fullmatch(word) is not None


def of_route(method: str, path: str, fields: Mapping[str, str]) -> dict[str, str]:
    """The attributes of a request that changes something through a REST API."""
    route = _ROUTE.fullmatch(path.partition("?")[0])
    if route is None or not route[2] or ".." in path:
        return {}
    if route[1]:
        return {"act": "repository"} if (method, route[2]) == ("POST", "/repos") else {}
    said = [word for part in route[2].partition("/labels/")[0].split("/") for word in words(part)]
    said += ["label"] * ("/labels/" in path) + ["delete"] * (method == "DELETE")
    number = _ROUTE_NUMBER.match(route[2])
    return attributes_of(said, {**fields, "number": number[1] if number else ""})


def of_mutations(called: Sequence[str], text: str) -> list[dict[str, str]]:
    """The attributes of each GraphQL mutation. `text` is the document with its variables."""
    fields = {"event": "approve"} if "APPROVE" in text else {}
    return [attributes_of(words(name), fields) for name in dict.fromkeys(called)]
