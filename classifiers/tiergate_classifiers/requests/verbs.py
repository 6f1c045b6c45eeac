"""Which word of a clause is its verb, and what the words around it make of its sense."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from tiergate_classifiers.requests.phrases import NOUNS, ROLES
from tiergate_classifiers.requests.vocabulary import Language
from tiergate_classifiers.requests.words import Word

SUBORDINATE = frozenset(("condition", "because", "before", "until", "my_word", "without"))
OPENERS = SUBORDINATE | {"order", "can_you", "offer", "not", "needless", "subject", "question", "story"}
GRAMMAR = OPENERS | {"filler", "yes", "is"}
# Verbs that are also the name of their act, as in "do a push".
ALSO_NOUNS = ("push", "force_push", "merge", "commit", "reset", "rerun", "fork", "revert", "discard", "typed", "slash")
WRITING = ("create", "add", "edit", "send", "do", "any")  # "any" is a verb that says nothing more exact
_MAKES_A_NOUN = ("the", "of", "in", "from", "with", "modifier")
_STARTS_AN_OBJECT = ("the", "plain_pronoun", "everything", "particle", "path", "name", "host", "check", "issue")
_ALSO_VERBS = frozenset(("code", "tool", "test", "package", "request", "stash", "plain"))
_ENDINGS = ("s", "ed", "ing", "ly", "ei", "ou", "iu")  # those of English, and of the Portuguese past
_LIGHT = ("do", "any")


def find_verb(words: Sequence[Word], tongue: Language) -> tuple[int, Word] | None:
    """Its index, and the verb in the sense that it has here."""
    verbs = [
        at for at, word in enumerate(words) if word.verb and not (at and is_noun_after(words[at - 1], word, tongue))
    ]
    may_be_unlisted = tongue.code == "en" or (tongue.order != "verb-last" and not verbs)
    if may_be_unlisted and (at := _unlisted(words, verbs)) is not None:
        return at, _in_context(replace(words[at], verb="any", tags=frozenset()), words[at + 1 :], tongue)
    if not verbs:
        return None
    at = next((one for one in verbs if words[one].has("said_of", "needs")), verbs[0])
    if words[at].has("ensuring"):
        # "Make sure that it is deleted" may be said of the code, but not "that it is pushed".
        at = next((one for one in verbs if words[one].verb in ("push", "commit") and words[one].has("participle")), at)
    if words[at].has("causing") or any(word.has("wanted", "unwanted") for word in words):
        at = next((one for one in verbs if one and _is_passive(words[one - 1], words[one])), at)
    if words[at].verb in _LIGHT or (words[at].verb == "create" and tongue.code != "en"):
        at = _act_after(words, at)
    if tongue.order == "free" and words[at].has(*NOUNS):
        # A noun that is spelt like a verb may come first, as in "den Commit verwerfen".
        fronted = any(word.has("fronting") for word in words[:at])
        at = next((one for one in verbs if one > at and (fronted or words[one].verb not in (*ALSO_NOUNS, "do"))), at)
    verb = words[at]
    if at and verb.has("gerund") and _is_passive(words[at - 1], verb):
        verb = replace(verb, tags=verb.tags - {"gerund"} | {"participle"})
    return at, _in_context(verb, words[at + 1 :], tongue)


def is_noun_after(before: Word, word: Word, tongue: Language) -> bool:
    if tongue.order == "verb-last" or before.has("it", "filler", "order") or word.has("said_of"):
        return False
    if word.has("participle") or (word.has("gerund") and before.has("by")):
        return before.has("the")
    return before.has(*_MAKES_A_NOUN) and (tongue.order == "verb-first" or word.verb in ALSO_NOUNS)


def _is_passive(before: Word, verb: Word) -> bool:
    """As in "I want it deleted" and "it needs deleting", but not "I want deleted rows hidden"."""
    if before.has("needs"):
        return verb.has("gerund", "participle")
    return verb.has("participle") and (before.has("said_of") or before.verb != "any")


def _unlisted(words: Sequence[Word], verbs: Sequence[int]) -> int | None:
    """A verb that is in no list is known by its place: it comes first, has no ending, and an object follows."""
    at = sum(1 for _ in takewhile(lambda word: word.has(*GRAMMAR) and not word.verb, words))
    if at + 1 >= len(words) or any(word.has("is", "subject") for word in words[:at]):
        return None
    word, rest = words[at], words[at + 1 :]
    inflected = word.text.endswith(_ENDINGS) and not word.text.endswith("ss")
    if word.verb or inflected or not (word.text.isalpha() and word.text.isascii() and word.tags <= _ALSO_VERBS):
        return None
    # In "sometimes the workers push", the first word is no verb.
    end = at + 1 + sum(1 for _ in takewhile(lambda one: not one.has(*ROLES, "that"), rest[1:]))
    if any(at < one <= end and not words[one].has(*NOUNS, "particle", "gerund", "label") for one in verbs):
        return None
    asked = any(one.has("order", "can_you") for one in words[:at])
    return at if asked or rest[0].has(*_STARTS_AN_OBJECT) else None


def _act_after(words: Sequence[Word], light: int) -> int:
    """In "do a push", the noun is the verb that matters."""
    for at in range(light + 1, min(light + 5, len(words))):
        if words[at].has("gerund") and at == light + 1 and words[light].has("order"):
            return at  # "proceed with deleting it"
        if words[at].verb in ALSO_NOUNS:
            # "I want push notifications" is about something else.
            ends = all(one.has("filler", *ROLES) for one in words[at + 1 : at + 2])
            return at if words[light].verb != "any" or (ends and words[light].has("wanted", "forced")) else light
        if not words[at].has("the", "filler", "modifier", "forced", "skill", "not_after"):
            break
    return light


def _in_context(verb: Word, tail: Sequence[Word], tongue: Language) -> Word:
    """A particle may stand after the object: "turn the hook off", "setz es zurück"."""
    for word in tail:
        if word.has("undoing") and verb.verb in (*_LIGHT, "add", "edit", "reset"):
            return replace(verb, verb="revert")
        if word.has("particle"):
            tokens = f"{verb.text} {word.text}".split()
            entry, length = tongue.longest(tokens, 0)
            if entry and entry.verb and length == len(tokens):
                return replace(verb, verb=entry.verb, tags=entry.tags)
            if word.has("away") and verb.verb == "any":
                return replace(verb, verb="discard")
    if verb.has("placing") and _places_it(verb, tail):
        return replace(verb, verb="add", tags=verb.tags | {"carrying"})
    return verb


def _places_it(verb: Word, tail: Sequence[Word]) -> bool:
    """As in "drop a note", "chuck it into a file" and "this can go to main"."""
    if not tail or any(word.has("trash") for word in tail):
        return False
    if verb.has("said_of"):
        return not all(word.has("filler") for word in tail)
    put = any(
        word.has("into") or (word.has("in") and (after.has("indefinite", "host") or tail[0].has("plain_pronoun")))
        for word, after in pairwise(tail)
    )
    return put or tail[0].has("indefinite")
