"""Reads a message sentence by sentence into what it asks for and forbids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.commands import commands
from tiergate_classifiers.requests.editing import does_without_a_check, editing
from tiergate_classifiers.requests.forbidding import forbidding
from tiergate_classifiers.requests.losing import losing
from tiergate_classifiers.requests.message import TESTS, Message, Request
from tiergate_classifiers.requests.moods import quotes, read_clauses
from tiergate_classifiers.requests.prose import Sentence, sentences
from tiergate_classifiers.requests.pushing import pushing
from tiergate_classifiers.requests.references import Topic, resolve, takes_up, topic_of
from tiergate_classifiers.requests.sharing import sharing
from tiergate_classifiers.requests.threads import threads
from tiergate_classifiers.requests.words import Word, read_words

_LONGEST_MESSAGE = 1_000_000
_LONGEST_PROSE = 40_000
_LONGEST_SENTENCE = 2_000
_MOST_REQUESTS, _MOST_NAMES, _LONGEST_NAME, _LONGEST_QUOTE = 48, 16, 300, 120
_ORDINARY = ("change", "commit", "install", "delete")
# A plan for a tool that does these things reads just like an order to do them.
_NOT_FROM_A_PLAN = ("force_push", "merge", "discard", "clean", "drop_stash", "drop_commits", "delete_branch", "bypass")


class _Read(NamedTuple):
    sentence: Sentence
    words: list[Word]
    clauses: list[Clause]


def read_message(text: str) -> Message:
    return _message(text)


def read_answer(question: str, answer: str) -> Message:
    """The user's answer to the agent's question. Only a plain yes takes up what the question proposes."""
    asked = list(_read(_own_sentences(question)[0], offered=True))
    own = _message(answer, next(filter(None, (topic_of(clause) for one in asked[::-1] for clause in one.clauses)), ()))
    words = [word for sentence in _own_sentences(answer)[0][:8] for word in read_words(sentence.text)[1]]
    agrees = (
        words and words[0].has("yes") and not any(word.has("not", "but", "other", "asks", "needless") for word in words)
    )
    proposal = [one for one in asked if any(word.has("asks") for word in one.words)][-1:] or asked[-1:]
    if not agrees or any(word.has("or", "question") for one in proposal for word in one.words):
        return own
    # The answer's own names are the more exact.
    narrowed = {request.act for request in own.requests if request.names}
    proposed = [request for request in _requests(proposal, is_plan=False) if request.act not in narrowed]
    added = [one for one in own.requests if one.names or all(one.act != other.act for other in proposed)]
    return Message(_bounded([*proposed, *added]), confirms=True)


def _message(text: str, topic: Topic = ()) -> Message:
    own, whole = _own_sentences(text)
    read = list(_read(own, topic=topic))
    is_plan = sum(sentence.opens == "heading" for sentence in own) > 1
    requests = _consistent(list(_requests(read, is_plan=is_plan)), read, is_plan=is_plan)
    if not whole:
        # What was left unread may have withdrawn any of the rest.
        return Message(_bounded([request for request in requests if request.forbids]))
    words = [word for one in read for word in one.words]
    confirms = any(word.has("yes") for word in words) and all(map(_only_confirms, words))
    return Message(() if confirms else _bounded(requests), confirms, not confirms and _retracts(read))


def _retracts(read: Sequence[_Read]) -> bool:
    """Whether it opens with a doubt: "wait", "scratch that", "no", "actually, don't"."""
    for clause in (clause for one in read for clause in one.clauses):
        if any(word.has("retracting") for word in clause.words[:2]):
            return True
        if not all(word.has("filler", "not", "it") or word.verb in ("do", "leave") for word in clause.words):
            break
        if clause.has("not") or clause.action == "leave":
            return True
    return False


def _only_confirms(word: Word) -> bool:
    return word.has("yes", "filler", "pause", "and", "then", "order", "can_you", "settled", "it") and not word.has(
        "not"
    )


def _own_sentences(text: str) -> tuple[list[Sentence], bool]:
    """With whether those are all of them."""
    own: list[Sentence] = []
    size = 0
    for sentence in sentences(text[:_LONGEST_MESSAGE]):
        size += len(sentence.text) + 1
        if size > _LONGEST_PROSE:
            return own, False
        # Nobody types so long a sentence.
        if len(sentence.text) <= _LONGEST_SENTENCE:
            own.append(sentence)
    return own, len(text) <= _LONGEST_MESSAGE


def _read(own: Iterable[Sentence], *, offered: bool = False, topic: Topic = ()) -> Iterator[_Read]:
    """A line such as "Steps to reproduce:" or "Do not:" sets the mood of those beneath it."""
    beneath: Mood | None = None
    last: Clause | None = None
    under_a_heading, lines, asked = False, 0, False
    for sentence in own:
        if sentence.opens:
            lines += 1
            goes_on = sentence.opens in ("item", "line") or (sentence.opens == "gap" and lines == 1)
            if sentence.opens == "heading" or not (goes_on or under_a_heading):
                beneath, under_a_heading = None, False
        tongue, words = read_words(sentence.text)
        clauses = read_clauses(words, tongue, offered=offered)
        for clause in clauses:
            topic = resolve(clause, topic)
            if last and not offered and takes_up(clause, last):
                last.mood = Mood.ASKS
            last = clause if clause.verb or not all(word.has("yes", "filler") for word in clause.words) else last
            if beneath and clause.mood is Mood.ASKS and not (clause.has("can_you") and not under_a_heading):
                clause.mood = beneath
        # A bare command beneath a question is what the question is about.
        if asked and sentence.opens and clauses and all(one.action == "typed" and not one.lead for one in clauses):
            for clause in clauses:
                clause.mood = Mood.TELLS
        asked |= any(clause.mood is Mood.TELLS and clause.has("question", "asks") for clause in clauses)
        yield _Read(sentence, words, clauses)
        introduces = sentence.text.endswith(":") or sentence.opens == "heading"
        dangles = bool(words) and words[-1].has("not") and not words[-1].has("weak_not", "not_after")
        if clauses and not beneath and (introduces or dangles):
            beneath, lines = _mood_beneath(clauses, introduces), 0
            under_a_heading = beneath is not None and sentence.opens == "heading"


def _mood_beneath(clauses: Sequence[Clause], introduces: bool) -> Mood | None:
    last = clauses[-1]
    if last.mood is Mood.FORBIDS and last.action in ("", "do"):
        return Mood.FORBIDS if introduces and last.object.is_vague and not last.has("weak_not") else Mood.TELLS
    told = (
        any(clause.has("story", "question", "needless") for clause in clauses)
        or last.has("subject", "not")
        or (introduces and quotes(last))
    )
    made = last.action in ("create", "add") and last.object.has("tool") and len(last.phrases) > 1
    return Mood.TELLS if told or made or (last.has("tool") and last.mood is Mood.TELLS) else None


def _requests(read: Sequence[_Read], *, is_plan: bool) -> Iterator[Request]:
    for sentence, _, clauses in read:
        for clause in clauses:
            for found, forbids in _acts(clause):
                names = tuple(name for name in found.names if 0 < len(name) <= _LONGEST_NAME)[:_MOST_NAMES]
                risky = found.act in _NOT_FROM_A_PLAN and clause.action != "typed"
                described = is_plan and (risky or not clause.action)
                if not described and bool(names) == bool(found.names):
                    yield Request(found.act, _quote(sentence.text, clause), names, forbids)


def _acts(clause: Clause) -> Iterator[tuple[Named, bool]]:
    """Each with whether it is forbidden."""
    for found in forbidding(clause):
        yield found, True
    if clause.mood is Mood.TELLS:
        return
    if does_without_a_check(clause):
        yield named("bypass"), False
        return
    for reader in (commands, pushing, threads, sharing, losing, editing):
        for found in reader(clause):
            if clause.mood is not Mood.WITHDRAWS or found.act not in _ORDINARY:
                yield found, clause.mood is not Mood.ASKS


def _consistent(requests: list[Request], read: Sequence[_Read], *, is_plan: bool) -> list[Request]:
    """Beside an order to do some work, "don't change anything" is only about a part, unless it says "yet"."""
    changes = [request for request in requests if request.act == "change" and not request.forbids]
    postpones = any(clause.mood is Mood.FORBIDS and clause.has("yet") for one in read for clause in one.clauses)
    dropped: list[tuple[str, ...]] = [()] if is_plan or (changes and not postpones) else []
    if any(TESTS in request.names for request in changes):
        dropped.append((TESTS,))
    kept = [one for one in requests if not (one.act == "change" and one.forbids and one.names in dropped)]
    if any(one.act == "change" and one.forbids and not one.names for one in kept):
        return [one for one in kept if one.act != "change" or one.forbids or one.names]
    return kept


def _bounded(requests: list[Request]) -> tuple[Request, ...]:
    """The last of each. If there are too many, requests for edits in the project go first, and prohibitions last."""
    last = {(one.act, one.names, one.forbids): at for at, one in enumerate(requests)}

    def worth(at: int) -> tuple[bool, bool, int]:
        one = requests[at]
        return one.forbids, one.act != "change" or any(name.startswith(("/", "~", "..")) for name in one.names), at

    return tuple(requests[at] for at in sorted(sorted(last.values(), key=worth)[-_MOST_REQUESTS:]))


def _quote(sentence: str, clause: Clause) -> str:
    words = [*clause.words, *([clause.verb] if clause.verb else [])]
    start, end = min(word.start for word in words), max(word.end for word in words)
    # A clause that leans on the one before, as in "don't commit or push", says too little by itself. So does
    # "make a repo" without "and keep it private".
    leans = clause.link in ("or", "") or "visibility" in clause.context
    quote = sentence if leans and len(sentence) <= _LONGEST_QUOTE else sentence[start:end]
    return quote if len(quote) <= _LONGEST_QUOTE else quote[: _LONGEST_QUOTE - 1] + "\u2026"
