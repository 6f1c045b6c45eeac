"""The noun phrases of a clause: what each is about, and the names in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tiergate_classifiers.requests.message import DEFAULT_BRANCH, TESTS
from tiergate_classifiers.requests.words import Word

ROLES = ("to", "in", "from", "of", "with", "except")
NOUNS = frozenset(
    """it everything pull_request issue comment review branch commits changes product stash file folder worktree
    repository history remote head test hook check env package process database table volume index queue cache data api
    service dotfile place skill tool code""".split()  # noqa: SIM905
)
_PRONOUNS = frozenset(("it", "everything"))
_SAYS_NOTHING = frozenset(
    (
        "plain",
        "gerund",
        "participle",
        "placing",
        "carrying",
        "speaking",
        "program",
        "fresh",
        "shelving",
        "request",
        "governing",
        "rewriting",
    )
)
_NAMED_AFTER = ("branch", "volume", "table", "pull_request", "folder", "queue", "index")  # "the branch spike"
_PLACES = ("file", "folder", "repository", "worktree")
# Words that say nothing of what a phrase is about.
_EMPTY = frozenset(
    (
        "filler",
        "yes",
        "the",
        "order",
        "can_you",
        "not",
        "not_after",
        "inside",
        "asks",
        "and",
        "is",
        "wanted",
        "unwanted",
        "without",
        "needless",
        "allowed",
        "yet",
    )
)


@dataclass(slots=True)
class Phrase:
    role: str  # "object", "that" for a relative clause, or one of `ROLES`
    head_is_last: bool
    words: list[Word] = field(default_factory=list)
    link: str = ""  # the word that starts it

    def has(self, *tags: str) -> bool:
        return any(not word.tags.isdisjoint(tags) for word in self.words)

    def named(self, *tags: str) -> list[str]:
        return [word.text for word in self.words if not word.tags.isdisjoint(tags)]

    @property
    def content(self) -> list[Word]:
        return [word for word in self.words if word.tags.isdisjoint(_EMPTY) or is_noun(word) or word.has("modifier")]

    @property
    def unknown(self) -> list[str]:
        return [
            word.text
            for word in self.words
            if word.tags <= _SAYS_NOTHING and not word.text.endswith("ly") and len(word.text) > 1
        ]

    @property
    def is_vague(self) -> bool:
        """Whether it is empty, or only a pronoun."""
        content = self.content
        if content and content[0].has("plain_pronoun"):
            return True
        return all(word.has("it", "everything", "all", "mine", "forced", "flag", "again") for word in content)

    def is_a(self, *things: str) -> bool:
        """`the cache folder` is a folder and no cache, and `the cache warmer` is neither."""
        nouns = [at for at, word in enumerate(self.words) if is_noun(word)]
        if not nouns or (self.has("code") and "code" not in things and self.head_is_last):
            return False
        at = nouns[-1 if self.head_is_last else 0]
        head = self.words[at]
        if not head.has(*things):
            return False
        if not (self.head_is_last and self.has("the")):
            return True
        after = Phrase(self.role, True, self.words[at + 1 :]).unknown
        return not after or (len(after) == 1 and head.has(*_NAMED_AFTER))

    def is_new(self, *things: str) -> bool:
        """As `a pull request` is, which does not exist yet."""
        whole = self.is_a(*things) and (not self.head_is_last or self.content[-1].has(*things, "name"))
        return whole and self.has("indefinite", "new") and not self.has("number", "existing", "later")

    def called(self) -> list[str]:
        """The words that say which one is meant."""
        return [*self.named("path", "name", "place", "dotfile"), *self.unknown]

    def places(self) -> list[str]:
        """Only what is surely a file or a folder."""
        if paths := self.named("path", "dotfile", "slash"):
            return paths
        if self.is_a(*_PLACES):
            others = [word.text for word in self.content if word.has(*NOUNS) and not word.has(*_PLACES, *_PRONOUNS)]
            return [*self.called(), *([TESTS] if self.has("test") else others)]
        return self.named("place") if self.is_a("place") else []

    def numbers(self) -> list[str]:
        """Of pull requests and issues, and not the count in "open 2 PRs"."""
        return [
            word.text
            for at, word in enumerate(self.words)
            if word.has("number") and not any(one.has("plural") for one in self.words[at + 1 : at + 3])
        ]

    def branches(self) -> list[str]:
        """Only what is surely a branch, given that one is being spoken of."""
        if self.has("default_branch"):
            return [DEFAULT_BRANCH]
        names = [word.text for word in self.words if word.has("name", "shared_branch") or _may_be_a_branch(word)]
        return [name.removeprefix("origin/").removeprefix("upstream/") for name in names]


def split_phrases(words: Sequence[Word], head_is_last: bool) -> Iterator[Phrase]:
    """The object comes first, even if it is empty."""
    phrase, inside = Phrase("object", head_is_last), []
    called = False
    for at, word in enumerate(words):
        role = next((role for role in ROLES if role in word.tags), "")
        # "that" opens a relative clause after a noun, but "that file" and "push that" are objects.
        if "that" in word.tags and at + 1 < len(words) and phrase.content:
            role = "that"
        elif "called" in word.tags:
            # What follows is a name, whatever else the word may be.
            called = True
            continue
        if called:
            word, role, called = replace(word, tags=word.tags & {"path"} or frozenset(("name",)), verb=""), "", False
        if (
            "indefinite" in word.tags
            and phrase.role == "object"
            and phrase.words
            and phrase.words[-1].has("plain_pronoun")
        ):
            yield phrase  # "make it a pull request"
            phrase = Phrase("with", head_is_last)
        if "inside" in word.tags and phrase.role == "object":
            # Chinese puts the place first, and marks its end.
            inside.append(Phrase("in", head_is_last, phrase.words))
            phrase = Phrase("object", head_is_last)
        elif role and phrase.role != "that":
            yield phrase
            phrase = Phrase(role, head_is_last, link=word.text)
        else:
            phrase.words.append(word)
    yield phrase
    yield from inside


def is_noun(word: Word) -> bool:
    return not word.tags.isdisjoint(NOUNS) and word.tags.isdisjoint(_PRONOUNS) and "filler" not in word.tags


def _may_be_a_branch(word: Word) -> bool:
    """`feat/login` and `release/2.1` may be, and `src/app.ts` is not."""
    return word.has("path") and "/" in word.text[1:] and "." not in word.text.rstrip("0123456789.x")
