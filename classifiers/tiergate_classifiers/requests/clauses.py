"""A sentence's words in, its clauses out, each with its verb and the phrases that go with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from tiergate_classifiers.requests.phrases import NOUNS, ROLES, Phrase, split_phrases
from tiergate_classifiers.requests.vocabulary import Language
from tiergate_classifiers.requests.words import Word

SUBORDINATE = frozenset(("condition", "because", "before", "until", "my_word", "without"))
OPENERS = SUBORDINATE | {"order", "can_you", "offer", "not", "needless", "subject", "question", "story"}
GRAMMAR = OPENERS | {"filler", "yes", "is"}
GIT = ("push", "force_push", "merge", "commit", "ship")
# Verbs that are also the name of their act, as in "do a push".
ALSO_NOUNS = ("push", "force_push", "merge", "commit", "reset", "rerun", "fork", "revert", "discard", "typed", "slash")
_LINKS = ("pause", "and", "or", "then", "but", "asks")
_ANY_LINK = frozenset(_LINKS)
_MAKES_A_NOUN = ("the", "of", "in", "from", "with", "modifier")


class Mood(Enum):
    ASKS = auto()
    FORBIDS = auto()
    WITHDRAWS = auto()  # "no need to", "I'll do it myself"
    TELLS = auto()  # a statement, a question, a supposition


@dataclass(slots=True)
class Clause:
    link: str  # the kind of word that joins it to the clause before, "start", or "" for none
    words: list[Word] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    introduces: bool = False  # a colon follows
    verb: Word | None = None
    action: str = ""  # the kind of verb
    lead: list[Word] = field(default_factory=list)  # the words before the verb
    tail: list[Word] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    mood: Mood = Mood.TELLS
    marked: bool = False  # a word such as "let's" or "don't" gives the mood
    limited: bool = False  # by "unless", "if" or "except"
    context: frozenset[str] = frozenset()  # the tags and the kinds of verb in the whole sentence
    earlier: Phrase | None = None  # what was last spoken of

    @property
    def object(self) -> Phrase:
        return self.phrases[0]

    @property
    def referent(self) -> Phrase:
        """The object, filled in from what went before if it says "it" or "that branch"."""
        thing, earlier = self.object, self.earlier
        if thing.is_vague:
            thing = next((one for one in self.under("of") if one.has("plain_pronoun")), thing)  # "any of them"
        if earlier is None or not thing.has("it"):
            return thing
        if thing.is_vague:
            return earlier
        names = [word for word in earlier.words if word.has("path", "name", "number")]
        return Phrase("object", thing.head_is_last, [*names, *thing.words]) if len(thing.content) == 1 else thing

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def verb_has(self, *tags: str) -> bool:
        return self.verb is not None and self.verb.has(*tags)

    def under(self, *roles: str) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.role in roles and phrase.words]

    def says(self, roles: Sequence[str], *tags: str) -> bool:
        """Whether a phrase in one of the roles has one of the tags."""
        return any(phrase.role in roles and phrase.has(*tags) for phrase in self.phrases)


def split_clauses(words: Sequence[Word], tongue: Language) -> list[Clause]:
    """The words are in the order of a language that starts with its verb."""
    clauses = list(_split(words, tongue))
    context = frozenset(tag for word in words for tag in (*word.tags, word.verb))
    for clause in clauses:
        clause.context = context
        _find_verb(clause, tongue)
        clause.phrases = list(split_phrases(_arguments(clause, tongue), tongue.head == "last"))
    return clauses


def _split(words: Sequence[Word], tongue: Language) -> Iterator[Clause]:
    clause, has_verb, has_content = Clause("start"), False, False
    for at, word in enumerate(words):
        before, after = clause.words[-1] if clause.words else None, words[at + 1] if at + 1 < len(words) else None
        link = "" if word.tags.isdisjoint(_ANY_LINK) else next(link for link in _LINKS if link in word.tags)
        if link and before and _awaits_its_verb(clause, link, after, has_verb, has_content, tongue):
            continue
        acts = bool(word.verb) and not (before and _is_noun_after(before, word, tongue))
        runs_on = acts and _runs_on(clause, word, has_verb)
        if link or runs_on or (has_content and _opens(word, after, has_verb, tongue)):
            if clause.words:
                clause.introduces = word.text == ":"
                yield clause
                clause = Clause(link or ("" if not runs_on else "and" if has_verb else "pause"))
            elif link in ("then", "but", "or") or (link == "and" and clause.link == "pause"):
                clause.link = link
            has_verb = has_content = False
            if link and not word.has("order"):
                continue
        clause.words.append(word)
        clause.tags |= word.tags
        has_verb = has_verb or acts
        has_content = has_content or acts or word.tags.isdisjoint(GRAMMAR)
    if clause.words:
        yield clause


def _awaits_its_verb(
    clause: Clause, link: str, after: Word | None, has_verb: bool, has_content: bool, tongue: Language
) -> bool:
    """As in "do not, ever, push", and in a list of objects before the verb."""
    if link == "pause" and not has_content and clause.has("not") and not clause.has("weak_not", "not_after"):
        return tongue.code == "en" and (clause.words[-1].has("filler") or (after is not None and after.has("filler")))
    return link == "and" and tongue.order == "free" and not has_verb and clause.words[-1].has("path", "name")


def _opens(word: Word, after: Word | None, has_verb: bool, tongue: Language) -> bool:
    """Whether a word in the midst of a clause starts another."""
    if word.tags.isdisjoint(OPENERS):
        return False
    if tongue.order == "free":
        # The object may come before "don't" or "please", and "not" may come after the verb.
        stays = word.has("not_after", "subject", "can_you", "filler") or (after is not None and after.has("is"))
        return word.has("story", *SUBORDINATE) or (has_verb and not stays)
    if tongue.order == "verb-last":
        return (
            word.has("order")
            or (has_verb and word.has("not") and not word.has("not_after"))
            or not word.has("not", "question", "subject")
        )
    if word.verb and not word.has("story"):
        return False
    if has_verb:
        return word.has("subject") or not word.has("that", "it", "modifier")
    # "The script needs to delete it" and "the totals don't change" have a subject.
    if word.has("order"):
        return word.has("addressed", "can_you")
    return not (word.has("not") and tongue.code == "en" and after and after.verb)


def _is_noun_after(before: Word, word: Word, tongue: Language) -> bool:
    if tongue.order == "verb-last" or before.has("it", "filler", "order") or word.has("said_of", "participle"):
        return False
    return before.has(*_MAKES_A_NOUN) and (tongue.order == "verb-first" or word.verb in ALSO_NOUNS)


def _runs_on(clause: Clause, verb: Word, has_verb: bool) -> bool:
    """People leave out the comma: "commit push", "fix it push it", "if tests pass merge"."""
    if not clause.words or verb.has("gerund", "participle"):
        return False
    before = clause.words[-1]
    if before.has("urging"):
        return len(clause.words) > 1 and not clause.words[-2].has(*GRAMMAR) and not clause.has("story", "pasted")
    if before.has("settled", "yes") and not before.has("order"):
        return len(clause.words) > 1 and (verb.verb in (*GIT, "create") or not has_verb)
    after_git = before.verb in GIT and before.verb != verb.verb and len(clause.words) < 4
    return has_verb and verb.verb in ("push", "force_push", "ship") and (after_git or before.has("plain_pronoun"))


def _find_verb(clause: Clause, tongue: Language) -> None:
    words = clause.words
    verbs = [
        at for at, word in enumerate(words) if word.verb and not (at and _is_noun_after(words[at - 1], word, tongue))
    ]
    if not verbs:
        return
    at = verbs[0]
    if clause.has("wanted", "unwanted") or words[at].has("causing"):
        at = next((one for one in verbs if one and words[one].has("participle")), at)
    if words[at].verb == "do" or (words[at].verb == "create" and tongue.code != "en"):
        at = _act_after(words, at)
    if tongue.order == "free" and words[at].has(*NOUNS):
        # A noun that is spelt like a verb may come first, as in "den Commit verwerfen".
        at = next((one for one in verbs if one > at and words[one].verb not in (*ALSO_NOUNS, "do")), at)
    clause.verb, clause.action, clause.lead, clause.tail = words[at], words[at].verb, words[:at], words[at + 1 :]
    # The last word may say what the verb means: "start it over", "put it back".
    if clause.verb_has("particled") and words[-1].has("resetting", "undoing"):
        clause.action = "reset" if words[-1].has("resetting") else "revert"


def _act_after(words: Sequence[Word], light: int) -> int:
    """In "do a push", the noun is the verb that matters."""
    for at in range(light + 1, min(light + 5, len(words))):
        if words[at].verb in ALSO_NOUNS:
            return at
        if not words[at].has("the", "filler", "modifier", "forced", "skill", "not_after"):
            break
    return light


def _arguments(clause: Clause, tongue: Language) -> list[Word]:
    """With the object first, whichever side of the verb it stands on."""
    if clause.verb is None:
        return clause.words
    if tongue.order != "free" and not clause.verb.has("participle", "said_of"):
        return clause.tail
    fronted = [word for word in clause.lead if word.tags.isdisjoint(OPENERS) and (not word.verb or word.has(*NOUNS))]
    cut = 0
    if fronted and fronted[0].has(*ROLES):
        cut = next((at for at, word in enumerate(clause.tail) if word.has(*ROLES)), len(clause.tail))
    return [*clause.tail[:cut], *fronted, *clause.tail[cut:]]
