"""The words of each language, from the files in `languages/`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

_FOLDER = Path(__file__).with_name("languages")
# Kana, Han and Hangul. Spaces do not mark their words, so each character is a token.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s'{UNSPACED}]+")
_CHOICE = re.compile(r"\(([^()]*)\)")
_DOUBLES = re.compile(r"(?:[^aeiou]*|re[rs]|comm|subm)[aeiou][bdgmnpt]")
_ENDS_IN_Y = re.compile(r"(?<=[^aeiou])y$")
_OF_A_VERB = frozenset(("carrying", "placing", "speaking", "touching", "drafting", "overwriting"))
_TABLES = ("grammar", "verbs", "things", "qualities")
_LONGEST_ENDING = 8


@dataclass(slots=True)
class Entry:
    """What a word or a phrase can be, and the longer phrases that start with it."""

    verb: str = ""
    tags: frozenset[str] = frozenset()
    longer: dict[str, "Entry"] = field(default_factory=dict)


@dataclass(slots=True)
class Language:
    code: str
    order: str  # "verb-first", "verb-last", or "free" if an object may stand on either side
    head: str  # whether the "first" or the "last" noun of a phrase says what it is
    prefixes: tuple[str, ...] = ()  # words that are written as one with the next
    suffixes: tuple[str, ...] = ()  # pronouns that are written as one with their verb
    mended: frozenset[str] = frozenset()
    unmended: frozenset[str] = frozenset()
    entries: dict[str, Entry] = field(default_factory=dict)
    stems: dict[str, Entry] = field(default_factory=dict)
    tokens: set[str] = field(default_factory=set)

    def longest(self, tokens: Sequence[str], start: int) -> tuple[Entry | None, int]:
        """The longest phrase at `start`, and its number of tokens."""
        found, length, entries = None, 0, self.entries
        for at in range(start, len(tokens)):
            if (entry := entries.get(tokens[at])) is None:
                break
            if entry.verb or entry.tags:
                found, length = entry, at - start + 1
            entries = entry.longer
        if found is None and (found := self._inflected(tokens[start])):
            length = 1
        return found, length

    def knows(self, token: str) -> bool:
        return token in self.tokens or self._inflected(token) is not None

    def _inflected(self, token: str) -> Entry | None:
        if token.endswith(self.suffixes):
            for verb in (token.removesuffix(suffix) for suffix in self.suffixes):
                if len(verb) > 3 and (entry := self.entries.get(_without_accents(verb))) and entry.verb:
                    return entry
        if self.stems and (token.isalpha() or not token.isascii()):
            for end in range(len(token), max(len(token) - _LONGEST_ENDING, 1), -1):
                if entry := self.stems.get(token[:end]):
                    return entry
        return None

    def entry(self, phrase: str) -> Entry:
        if phrase.endswith("*"):
            return self.stems.setdefault(phrase[:-1], Entry())
        entry = Entry(longer=self.entries)
        for token in _TOKEN.findall(phrase):
            self.tokens.add(token)
            entry = entry.longer.get(token) or entry.longer.setdefault(token, Entry())
        return entry


def _phrases(listed: str) -> Iterator[str]:
    """`push(ed|) it, ship` lists `pushed it`, `push it` and `ship`."""
    for item in filter(None, map(str.strip, listed.split(","))):
        if "(" in item:
            yield from map("".join, product(*(part.split("|") for part in _CHOICE.split(item))))
        else:
            yield item


def _without_accents(phrase: str) -> str:
    letters = unicodedata.normalize("NFD", phrase.replace("\u0142", "l").replace("\u0131", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def language(code: str) -> Language:
    file = tomllib.loads(unicodedata.normalize("NFKC", (_FOLDER / f"{code}.toml").read_text(encoding="utf-8")))
    loaded = Language(
        code,
        file["order"],
        file["head"],
        tuple(_phrases(file.get("prefixes", ""))),
        tuple(_phrases(file.get("suffixes", ""))),
        frozenset(_phrases(file.get("mended", ""))),
        frozenset(_phrases(file.get("unmended", ""))),
    )
    listed = [(table, key, phrase) for table in _TABLES for key in file[table] for phrase in _phrases(file[table][key])]
    listed += [(table, key, phrase.replace("n't", "nt")) for table, key, phrase in listed if "n't" in phrase]
    if file.get("accents_optional"):
        # People leave accents out, but "el" is not "él".
        exact = {phrase for _, _, phrase in listed}
        bare = [(table, key, _without_accents(phrase)) for table, key, phrase in listed if not phrase.isascii()]
        listed += [row for row in bare if row[2] not in exact]
    for table, key, phrase in listed:
        entry = loaded.entry(phrase)
        if table == "verbs":
            entry.verb = key
        else:
            entry.tags |= {key}
    inflected = set(_phrases(file.get("inflected", "")))
    for table, key, phrase in listed:
        if table == "verbs" and key in inflected:
            _inflect(loaded, phrase)
    return loaded


def _inflect(english: Language, phrase: str) -> None:
    """Adds a verb's regular gerund and participle, unless those are listed as something else."""
    plain, (verb, space, rest) = english.entry(phrase), phrase.partition(" ")
    if plain.tags & {"gerund", "participle", "said_of", "not"}:
        return
    stem = verb + verb[-1] if _DOUBLES.fullmatch(verb) else verb.removesuffix("e")
    for form, tag in ((f"{stem}ing", "gerund"), (_ENDS_IN_Y.sub("i", stem) + "ed", "participle")):
        entry = english.entry(form + space + rest)
        if not entry.verb and entry.tags <= {tag, "modifier", "skipped"}:
            entry.verb, entry.tags = plain.verb, entry.tags | (plain.tags & _OF_A_VERB) | {tag}
