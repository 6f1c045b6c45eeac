"""A sentence in, its language and its words out, each with what the vocabulary says it can be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tiergate_classifiers.calls.names import words as parts_of
from tiergate_classifiers.requests.spelling import mend
from tiergate_classifiers.requests.vocabulary import UNSPACED, Entry, Language, language

_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u064b-\u0652])"
_TOKEN = re.compile(
    rf"""`[^`]{{1,300}}` | "[^"]{{1,100}}" | https?://[!#-&*-;=?-Z_a-z~]*[\w/] | [{UNSPACED}] | -> | => | &&
    | (?:[~.@$\#/\\*-]{{1,4}})?{_LETTER}(?:{_LETTER}|[./@:~\\*{{}}-]{{1,4}}{_LETTER})*(?:/\**)? | (?<=\s)\.(?=\s|$)
    | [,:()?&+\u2013\u2014\u2192\u060c\u061f\u3001\u00bf\u2705\U0001f44c\U0001f44d\U0001f680]
    | (?<=\s)--?(?=\s) | \.\.+""",
    re.VERBOSE,
)
_PAUSES = frozenset([*",:()-\u2013\u2014\u060c\u3001", "--", "..", "..."])
_QUESTION_MARKS = frozenset("?\u061f\u00bf")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_HANGUL = re.compile("[\uac00-\ud7af]").match
_SCRIPTS = (
    (re.compile("[\uac00-\ud7af]"), ("ko",)),
    (re.compile("[\u3040-\u30ff]"), ("ja",)),
    (re.compile("[\u3400-\u9fff]"), ("zh",)),
    (re.compile("[\u0400-\u04ff]"), ("ru", "uk")),
    (re.compile("[\u0900-\u097f]"), ("hi",)),
    (re.compile("[\u0620-\u064a]"), ("ar",)),
)
_IN_LATIN_SCRIPT = ("es", "pt", "fr", "de", "it", "nl", "pl", "tr", "vi", "id", "hi", "sv", "cs", "ro")
_ENGLISH_GRAMMAR = frozenset(
    ("the", "to", "in", "of", "with", "and", "is", "subject", "it", "not", "condition", "from")
)
_ON_A_CODE_HOST = re.compile(r"/(pull|pulls|merge_requests|pull-requests|issues)/(\d{1,9})\b")
_NUMBERED = re.compile(r"(pr|mr|issue)?[#-]?(\d{1,9})")
_HOST = re.compile(
    r"(?:[\w.-]{1,64}@)?((?:[a-z\d-]{1,63}\.){1,8}(?:com|org|net|io|dev|ai|co|app|cloud|internal|local|test|example|eu|de|uk)"
    r"|\d{1,3}(?:\.\d{1,3}){3})(?:[:/].*)?"
)
_PATH = re.compile(r"[/\\]|^[~.]|\.[a-z][a-z\d]{0,9}$")
_GO_TEST = re.compile(r"Test[A-Z][A-Za-z\d]*$")
_SKIPS = re.compile(r"@?(?:\w{1,20}\.){0,2}(?:skip|skipif|xfail|xit|xdescribe|disabled)")
_PROGRAMS = frozenset(
    ("git", "gh", "glab", "docker", "docker-compose", "podman", "rm", "pkill", "killall", "redis-cli", "dropdb")
)
# Without backticks, a command is told from talk about its program by its second word.
_SECOND_WORDS = frozenset(
    ("push", "reset", "clean", "checkout", "restore", "stash", "branch", "commit", "worktree", "pr", "issue", "run",
     "repo", "compose", "volume", "system", "down", "flushall", "flushdb")
)  # fmt: skip
_SUBCOMMANDS = frozenset(
    (
        "rm",
        "prune",
        "create",
        "edit",
        "ready",
        "close",
        "reopen",
        "comment",
        "merge",
        "fork",
        "view",
        "list",
        "ls",
        "checkout",
    )
)
_ENDS_A_COMMAND = frozenset(
    ("pause", "asks", "and", "or", "then", "but", "is", "to", "in", "of", "the", "it", "subject", "condition", "order",
     "can_you", "not", "question", "with", "allowed", "until", "my_word", "before")
)  # fmt: skip
_NO_TAGS: frozenset[str] = frozenset()


@dataclass(slots=True)
class Word:
    """A word or a set phrase. Beside the vocabulary's tags, its shape may make it a `path`, a `name` (such as
    `fix-login`), a `number`, a `host`, a `flag`, a `slash` command, a typed command (`typed`) or a `quotation`."""

    text: str
    start: int
    end: int
    tags: frozenset[str] = _NO_TAGS
    verb: str = ""

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def unknown(self) -> bool:
        return not (self.tags or self.verb)


def read_words(sentence: str) -> tuple[Language, list[Word]]:
    tokens = [Word(found[0].lower(), found.start(), found.end()) for found in _TOKEN.finditer(sentence)]
    for token in tokens:
        if token.text.startswith("test") and _GO_TEST.match(typed := sentence[token.start : token.end]):
            token.text = "_".join(parts_of(typed))
    tongue = _language_of(sentence, [token.text for token in tokens])
    tongues = (tongue,) if tongue.code == "en" else (tongue, language("en"))
    tokens = [part for token in tokens for part in _known_parts(token, tongues)]
    return tongue, list(_looked_up(tokens, tongues))


def _language_of(sentence: str, tokens: list[str]) -> Language:
    """English nouns and verbs turn up in every language, so only English grammar counts for English."""
    english, codes = language("en"), None
    if not sentence.isascii():
        codes = next((codes for script, codes in _SCRIPTS if script.search(sentence)), None)
    if codes:
        return max(map(language, codes), key=lambda one: sum(map(one.knows, tokens)))
    strange = [token for token in tokens if token not in english.tokens and token[0].isalpha()]
    grammar = sum(1 for token in tokens if (entry := english.entries.get(token)) and entry.tags & _ENGLISH_GRAMMAR)
    if not strange or grammar > 2 * len(strange):
        return english
    best, lead = english, 0.0
    for tongue in map(language, _IN_LATIN_SCRIPT):
        if own := sum(map(tongue.knows, strange)):
            shared = [token for token in tokens if token in english.tokens and token in tongue.tokens]
            if (score := own + len(shared) / 2 - grammar / 2 - len(strange) / 8) > lead:
                best, lead = tongue, score
    return best


def _known_parts(token: Word, tongues: tuple[Language, ...]) -> list[Word]:
    """Splits `force-push` and `pousse-le`, but not `fix-login`, and mends a misspelling."""
    text, own = token.text, tongues[0]
    if any(tongue.knows(text) for tongue in tongues):
        return [token]
    parts = [text]
    if "-" in text[1:] and text[0].isalpha():
        split = text.split("-")
        if tongues[-1].longest(split, 0)[1] == len(split) or (len(tongues) > 1 and all(map(own.knows, split))):
            parts = split
    elif text.count("/") == 1 and all(part in ("commit", "push", "pr", "merge") for part in text.split("/")):
        parts = text.replace("/", " & ").split()
    elif prefix := next((one for one in own.prefixes if text.startswith(one) and own.knows(text[len(one) :])), None):
        parts = [prefix, text[len(prefix) :]]
    else:
        parts = [mend(text, own)]
    return [Word(part, token.start, token.end) for part in parts]


def _looked_up(tokens: list[Word], tongues: tuple[Language, ...]) -> Iterator[Word]:
    texts, at, unknown = [token.text for token in tokens], 0, None
    while at < len(tokens):
        token = tokens[at]
        entry, length = _longest(tokens, texts, at, tongues)
        if entry is None and _IS_UNSPACED(token.text):
            if unknown and unknown.end == token.start:
                unknown.text, unknown.end = unknown.text + token.text, token.end
            else:
                yield (unknown := token)
        elif (
            token.text in _PROGRAMS
            and texts[at - 1 : at] not in (["a"], ["the"])
            and (typed := _command_length(tokens, texts, at, tongues))
        ):
            length = typed
            yield Word(
                " ".join(texts[at : at + length]), token.start, tokens[at + length - 1].end, _tags("typed"), "typed"
            )
        elif entry:
            yield Word(
                " ".join(texts[at : at + length]), token.start, tokens[at + length - 1].end, entry.tags, entry.verb
            )
        else:
            yield from _by_shape(token)
        at += length or 1


def _longest(tokens: list[Word], texts: list[str], at: int, tongues: tuple[Language, ...]) -> tuple[Entry | None, int]:
    entry, length = tongues[0].longest(texts, at)
    if len(tongues) > 1 and (english := tongues[1].longest(texts, at))[1] > length:
        return english
    # One Korean syllable is a particle only at the end of a word.
    inside = length == 1 and at + 1 < len(tokens) and tokens[at].end == tokens[at + 1].start
    return (None, 0) if inside and _IS_HANGUL(texts[at]) and _IS_HANGUL(texts[at + 1]) else (entry, length)


def _command_length(tokens: list[Word], texts: list[str], at: int, tongues: tuple[Language, ...]) -> int:
    """Of a command that was typed without backticks; 0 if this is none."""
    second = texts[at + 1] if at + 1 < len(texts) else ""
    if not (
        second in _SECOND_WORDS or second.startswith("-") or (second and texts[at] in ("pkill", "killall", "dropdb"))
    ):
        return 0
    if second in ("volume", "issue", "pr", "repo") and not _SUBCOMMANDS.intersection(texts[at + 2 : at + 3]):
        return 0  # "the docker volume pgdata"
    end = at + 2
    while end < min(len(texts), at + 12) and texts[end].isascii() and (texts[end] == "--" or texts[end] not in _PAUSES):
        entry, _ = _longest(tokens, texts, end, tongues)
        if texts[end] == "?" or (
            entry and (entry.tags & _ENDS_A_COMMAND or entry.tags == {"filler"}) and texts[end] != "down"
        ):
            break
        end += 1
    # "git push to main", "killall them" and "rm -rf the old folder" read better as words.
    operand = next((text for text in texts[at + 1 : end] if text[0] != "-"), "them")
    return 0 if texts[at:end] == ["git", "push"] or operand in ("them", "it", "the", "all") else end - at


def _by_shape(token: Word) -> Iterator[Word]:
    text, quoted = token.text.strip("`").strip(), token.text[0] == "`"
    shapes: tuple[str, ...] = ()
    if text in _PAUSES or text in _QUESTION_MARKS:
        shapes = ("asks",) if text in _QUESTION_MARKS else ("pause",)
    elif not text or " " in text or text[0] == '"':
        program = next((word for word in text.split() if "=" not in word), "")
        shapes = ("typed",) if program in _PROGRAMS else ("slash",) if text[:1] == "/" else ("quotation",)
    elif linked := text.startswith("http") and _ON_A_CODE_HOST.search(text):
        text, shapes = linked[2], ("number", "issue" if linked[1] == "issues" else "pull_request")
    elif text.startswith(("http://", "https://")):
        text, shapes = text.split("/")[2].rpartition("@")[2].partition(":")[0], ("host",)
    elif numbered := _NUMBERED.fullmatch(text):
        kind = ("issue",) if numbered[1] == "issue" else ("pull_request",) if numbered[1] else ()
        text, shapes = numbered[2], ("number", *kind)
    elif text.startswith("stash@"):
        text, shapes = text.rstrip("}") + "}", ("stash", "name")
    elif _SKIPS.fullmatch(text):
        shapes = ("skipped",)
    elif text[0] == "-":
        shapes = ("flag", "forced") if text.startswith("--force") else ("flag",)
    elif host := "." in text and _HOST.fullmatch(text):
        text, shapes = host[1], ("host",)
    elif (
        text[0] in "/$"
        and len(text) > 2
        and not _PATH.search(text[1:])
        and text not in ("/tmp", "/etc", "/opt", "/var")
    ):
        shapes = ("slash",)
    elif _PATH.search(text) or text[0] == "@":
        text, shapes = text.lstrip("@").replace("\\", "/").rstrip("*").rstrip("/") or "/", ("path",)
    elif quoted or not (text.isalpha() or not text.isascii()):
        shapes = ("name",)
    verb = shapes[0] if shapes in (("typed",), ("slash",)) else ""
    yield Word(text, token.start, token.end, _tags(*shapes), verb)


def _tags(*tags: str) -> frozenset[str]:
    return frozenset(tags)
