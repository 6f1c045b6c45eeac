"""A sentence's words in, its clauses out, each with its verb and the phrases that go with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from tiergate_classifiers.requests.phrases import NOUNS, ROLES, Phrase, split_phrases
from tiergate_classifiers.requests.verbs import GRAMMAR, OPENERS, SUBORDINATE, find_verb, is_noun_after
from tiergate_classifiers.requests.vocabulary import Language
from tiergate_classifiers.requests.words import Word

GIT = ("push", "force_push", "merge", "commit", "ship")
_STARTS_AN_OBJECT = ("the", "everything", "pull_request")
_LONGEST_CLAUSE = 40
_LINKS = ("pause", "and", "or", "then", "but", "asks")
_ANY_LINK = frozenset(_LINKS)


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
    refers: bool = False  # its object was a pronoun for that

    @property
    def object(self) -> Phrase:
        return self.phrases[0]

    @property
    def referent(self) -> Phrase:
        """For verbs whose pronoun is not filled in, since it most often means the work at hand."""
        return self.earlier if self.earlier and self.refers else self.object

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
        if found := find_verb(clause.words, tongue):
            at, clause.verb = found
            clause.action, clause.lead, clause.tail = clause.verb.verb, clause.words[:at], clause.words[at + 1 :]
        clause.phrases = list(split_phrases(_arguments(clause, tongue), tongue.head == "last"))
    return clauses


def _split(words: Sequence[Word], tongue: Language) -> Iterator[Clause]:
    clause, has_verb, has_content = Clause("start"), False, False
    for at, word in enumerate(words):
        before, after = clause.words[-1] if clause.words else None, words[at + 1] if at + 1 < len(words) else None
        link = "" if word.tags.isdisjoint(_ANY_LINK) else next(link for link in _LINKS if link in word.tags)
        if link and before and _awaits_its_verb(clause, link, after, has_verb, has_content, tongue):
            continue
        acts = bool(word.verb) and not (before and is_noun_after(before, word, tongue))
        acts = acts or bool(word.verb and before and before.has("modifier") and after and after.has("plain_pronoun"))
        runs_on = acts and _runs_on(clause, word, after, has_verb, tongue)
        stays = not has_content or (before is not None and before.has("ensuring"))  # "make sure it is pushed"
        if link or runs_on or (not stays and _opens(word, after, has_verb or clause.has("copula", "frozen"), tongue)):
            if clause.words:
                clause.introduces = word.text == ":"
                yield clause
                clause = Clause(link or ("" if not runs_on else _missing_link(clause)))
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


def _missing_link(clause: Clause) -> str:
    """A verb that runs on from another shares its mood, and one that runs on from a remark does not."""
    first = next((word for word in clause.words if word.verb or not word.has(*GRAMMAR)), None)
    return "and" if first and first.verb and not clause.has("is", "condition") else "pause"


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


def _runs_on(clause: Clause, verb: Word, after: Word | None, has_verb: bool, tongue: Language) -> bool:
    """People leave out the comma: "commit push", "if tests pass merge", "that's junk drop it"."""
    if not clause.words or verb.has("participle"):
        return False
    before = clause.words[-1]
    if verb.has("gerund"):
        return before.has("by") or (verb.verb == "skip" and any(word.verb in GIT for word in clause.words[:2]))
    # "Use gh to open it", but not "use a hook to clear it".
    if before.has("to") and len(clause.words) < 7 and clause.has("using"):
        return not clause.has("indefinite", "code", "not", "needless", "without")
    if tongue.code == "en" and not verb.has("said_of", "wanted"):
        prompted = before.has("prompting") and not clause.has("subject") and not clause.words[0].has("the")
        surely = prompted or bool(after and after.has("plain_pronoun"))
        if (surely or (after and after.has(*_STARTS_AN_OBJECT))) and _is_whole(clause, surely=surely):
            return True
    if before.has("urging"):
        return len(clause.words) > 1 and not clause.words[-2].has(*GRAMMAR) and not clause.has("story", "pasted")
    if before.has("settled", "yes") and not before.has("order"):
        return len(clause.words) > 1 and (verb.verb in (*GIT, "create") or not has_verb)
    after_git = before.verb in GIT and before.verb != verb.verb and len(clause.words) < 4
    return has_verb and verb.verb in ("push", "force_push", "ship") and (after_git or before.has("plain_pronoun"))


def _is_whole(clause: Clause, *, surely: bool) -> bool:
    """Whether a verb that follows can belong to none of its words, as it can in "make it push" and "the jobs push".

    Unless the verb `surely` gives an order, the clause must have a verb of its own, since people drop the -s.
    """
    words = [word for word in clause.words[-_LONGEST_CLAUSE:] if not word.has("filler") or word.has("it")]
    if len(words) < 2 or clause.has("question", "offer", "governing", "supposing") or words[0].has("is"):
        return False
    # In "don't blindly delete it" and "it might someday delete it", the verb is still awaited.
    if any(
        word.has("modal", "not", "needless", "without", "before", "until") and not word.has("weak_not")
        for word in words
    ):
        return False
    first, last = words[0], words[-1]
    if last.has(*OPENERS, *ROLES, "is", "that", "the") and not last.has("it", "barred"):
        return False
    if last.unknown and last.text.endswith("ly") and not clause.has("copula"):
        return False
    if first.verb and not first.has("gerund", "participle"):
        return first.verb != "look" and not any(word.has("that") for word in words[2:-1])
    plural = last.text.endswith("s") and not last.text.endswith("ss") and not last.has("it")
    if first.has("condition"):
        return sum(not word.has("the") for word in words) > 2 and not (plural and last.has(*NOUNS))
    has_a_verb = clause.has("copula", "remarking") or any(word.has("participle") for word in words[1:])
    # A plural may be its subject, unless it belongs to a preposition.
    return (surely or has_a_verb) and (not plural or any(word.has(*ROLES) for word in words[-4:]))


def _arguments(clause: Clause, tongue: Language) -> list[Word]:
    """With the object first, whichever side of the verb it stands on."""
    if clause.verb is None:
        return clause.words
    if clause.verb.has("needs") and clause.lead:
        # What ".env needs" is to be put in it.
        return [*clause.tail, Word("", clause.verb.start, clause.verb.end, frozenset(("in",))), *clause.lead]
    if tongue.order != "free" and not clause.verb.has("participle", "said_of"):
        return clause.tail
    fronted = [word for word in clause.lead if word.tags.isdisjoint(OPENERS) and (not word.verb or word.has(*NOUNS))]
    cut = 0
    if fronted and fronted[0].has(*ROLES):
        cut = next((at for at, word in enumerate(clause.tail) if word.has(*ROLES)), len(clause.tail))
    return [*clause.tail[:cut], *fronted, *clause.tail[cut:]]
