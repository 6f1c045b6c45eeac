"""Reads a message into requests."""

import re

from tiergate_classifiers.requests.message import Act, Message, Request

_YES = re.compile(r"(?:(?:yes|yep|ok|go ahead|continue)\W*){1,4}")
_NOT = re.compile(r"\b(?:don'?t|do not|never|hold off)\b")
_ACTS: dict[Act, re.Pattern[str]] = {
    "push": re.compile(r"\bpush(?:ing)?\b(?: to (main|master))?"),
    "pull_request": re.compile(r"\b(?:open|create) an? (?:pr|pull request)\b()"),
    "discard": re.compile(r"\b(?:discard|throw away)\b()"),
    "change": re.compile(r"\b(?:touch|edit|change) ([\w.~-]{0,80}/[\w./-]{0,200})"),
}


def read_message(text: str) -> Message:
    text = text[:4000].lower()
    requests = [
        Request(act, clause.strip()[:120], (found[1].rstrip("/"),) if found[1] else (), bool(_NOT.search(clause)))
        for clause in re.split(r"[,;\n]|\. ", text)
        for act, pattern in _ACTS.items()
        if (found := pattern.search(clause))
    ]
    return Message(tuple(requests[:32]), confirms=bool(_YES.fullmatch(text)))


def read_answer(question: str, answer: str) -> Message:
    message = read_message(answer)
    return read_message(question) if message.confirms else message
