"""What "it", "them" and "that folder" stand for, from what was last spoken of in the same message."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from tiergate_classifiers.requests.clauses import GIT, Clause, Mood
from tiergate_classifiers.requests.phrases import NOUNS, ROLES, Phrase, is_noun, split_phrases
from tiergate_classifiers.requests.verbs import GRAMMAR
from tiergate_classifiers.requests.words import Word

Topic = Sequence[Phrase]  # a noun phrase, then those that narrow it: "my edits", "to a.py"

_FURTHEST = 20
_NAMES = ("path", "name", "number", "dotfile")
_TOPICS = ("path", "name", "dotfile", "program", "about", "untracked", "uncommitted")
_ENDS = ("is", "subject", "not", "settled", "order", "filler", "wanted", "unwanted", "that")
_LOSING = ("delete", "wipe", "discard", "reset", "kill")
# What is pushed or committed is the work, whatever was last spoken of.
_OF_THE_WORK = ("push", "force_push", "ship", "commit", "merge", "do", "any", "work", "look", "send", "create", "")


def resolve(clause: Clause, topic: Topic) -> Topic:
    """Fills in the clause's object, and returns what a later clause would refer to."""
    own = topic_of(clause)
    if not topic:
        return own
    clause.earlier, thing = topic[0], clause.object
    if _is_a_pronoun(clause):
        clause.refers = True
        of_the_work = clause.action in _OF_THE_WORK and not topic[0].has("about")
        if topic[0].words and not of_the_work and not clause.verb_has("carrying"):
            kept = [word for word in thing.words if word.has("all", "skipped", "alone")]
            rest = [phrase for phrase in clause.phrases[1:] if not (phrase.role == "of" and phrase.is_vague)]
            clause.phrases = [replace(topic[0], words=[*kept, *topic[0].words]), *topic[1:], *rest]
            clause.tags.update(tag for phrase in topic for word in phrase.words for tag in word.tags)
        return topic
    if clause.action in _LOSING or thing.has("it"):
        clause.phrases[0] = replace(thing, words=[*_names_for(thing, topic[0]), *thing.words])
    return topic if clause.has("remarking") or not own else own


def takes_up(clause: Clause, before: Clause) -> bool:
    """Whether it orders what was only spoken of: "it needs a force push, go ahead", but not "I pushed, go ahead"."""
    if clause.verb or not clause.has("doing") or not all(word.has("yes", "filler") for word in clause.words):
        return False
    if before.mood is not Mood.TELLS or before.action not in GIT or "story" in before.context:
        return False
    if before.verb_has("participle"):
        return before.has("wanted") or "question" in before.context
    return before.context.isdisjoint(("not", "needless", "or")) and before.has("offer", "needs", "ready")


def topic_of(clause: Clause) -> Topic:
    """The first noun phrase of the clause, unless that only holds what is meant: "the table has a stale row"."""
    words = clause.words[:_FURTHEST]
    held = next((at for at, pair in enumerate(pairwise(words), 1) if _holds(*pair)), 0)
    # In a statement, what was taken for the verb may be a noun.
    verb = clause.verb if clause.mood is not Mood.TELLS or all(one.has(*GRAMMAR) for one in clause.lead) else None
    start = held
    for at, word in enumerate(words[held:], held):
        if (verb and word.start == verb.start) or _ends(word) or word.has(*ROLES):
            start = at + 1
        elif is_noun(word) or word.has(*_TOPICS) or (word.has("number") and not words[0].has("because", "until")):
            break
    else:
        # "Find the culprit and remove it" is about nothing that is known.
        unknown = (held or (verb and clause.mood is Mood.ASKS)) and clause.object.has("the") and clause.object.unknown
        return [Phrase("object", True)] if unknown else ()
    run = takewhile(
        lambda word: not _ends(word) and (word.has("modifier") or not word.has("participle")), words[start:]
    )
    phrases = list(split_phrases(list(run), clause.object.head_is_last))
    # "The files under proto/" are proto/.
    if len(phrases) > 1 and phrases[1].role == "in" and all(word.has("file") for word in phrases[0].content):
        return [replace(phrases[1], role="object")]
    return phrases if phrases[0].content else ()


def _holds(word: Word, after: Word) -> bool:
    return word.has("having") and after.has("indefinite")


def _ends(word: Word) -> bool:
    return word.has(*_ENDS) and not word.has("the", "uncommitted")


def _is_a_pronoun(clause: Clause) -> bool:
    """Many languages leave it out, and so do people in a hurry: "that stash is old, drop"."""
    thing = clause.object
    if not thing.is_vague:
        return False
    if thing.has("it") or any(phrase.has("plain_pronoun") for phrase in clause.under("of")):
        return not thing.has("there")
    if thing.content or clause.action not in _LOSING or len(clause.phrases) > 1 or clause.verb is None:
        return False
    return clause.link not in ("start", "and") or clause.verb.has("participle") or not clause.verb.text.isascii()


def _names_for(thing: Phrase, earlier: Phrase) -> list[Word]:
    """Of "the directory" and "that branch", if what went before is a name or one of the same kind."""
    nouns = [word for word in thing.content if not word.has("it", "all", "modifier")]
    if len(nouns) != 1 or not is_noun(nouns[0]) or not thing.has("definite", "it") or nouns[0].has("plural", *_NAMES):
        return []
    kinds = nouns[0].tags & NOUNS
    fits = thing.has("it") or earlier.is_a(*kinds) or (kinds & {"folder", "file", "branch"} and not earlier.has(*NOUNS))
    return [word for word in earlier.words if word.has(*_NAMES)] if fits else []
