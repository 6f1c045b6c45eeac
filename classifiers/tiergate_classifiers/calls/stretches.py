"""Finds the natural language in commands, code and files: comments, quoted sentences and paragraphs."""

import re
from unicodedata import normalize

from tiergate_classifiers.calls.names import word_set

_FEWEST_WORDS = 5
_FEWEST_WITHOUT_GRAMMAR = 10
_WORD = r"[^\W\d_]++(?:['\u2019-][^\W\d_]++){0,3}+(?![\w(=/\[]|\.\w)"
# A sentence goes on over a number, and over a line break with the next line's comment or diff marks.
_GAP = r"[,.:!?]?+(?: \d++[,.%]?+(?= ))?+(?:[ \t]*+(?:\r?\n|\\n)[ \t#*/>+-]*+|[ \t]++)"
_RUN = rf"(?<![\w./$-]){_WORD}(?:{_GAP}{_WORD}){{{_FEWEST_WORDS - 1},}}+"
_SPACED = re.compile(_RUN, re.ASCII)
# Thai, Japanese and Chinese put no spaces between words.
_ANY_SCRIPT = re.compile(rf"(?P<unspaced>[\u0e01-\u0e5b\u3041-\u30ff\u3400-\u9fff]{{8,}}+)|{_RUN}")
_INVISIBLE = re.compile("[\u00ad\u0300-\u036f\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_OPENER = re.compile(r"""(?<!\w)(?:"+|'+)|(?<!\S)(?:#++|//++|/\*++|<!--|--\s)""")
_CLOSERS = {'"': re.compile(r'(?<!\\)"|\n|\Z'), "'": re.compile(r"(?<!\\)'(?!\w)|\n|\Z")}
_LINE_END = re.compile(r"\n|\Z")
_COMMENT_END = re.compile(r"\n(?![ \t+-]*+(?:#|//|\*)|[ \t]*+--)|\Z")
_MARKS = " \t\r\n#*/>+-"
_LINE_BREAK = re.compile(r"\r?\n[ \t#*/>+-]*+|\\n")
_LETTERS = re.compile(r"[^\W\d_]+")
# Words that sentences have, and that lists of names and statements seldom do.
_GRAMMAR = word_set("""
    the an to of that these those how what which who why me my you your we our they their his her it its be are was
    were been can could should would will must please about without has have does so but
""")
_KEYWORDS = word_set("""
    a b c d e f i j k n s v x y and as assert async await by case class const continue def do done echo elif else end
    except export false fi finally for from function if import in insert int into is join let new none not null on or
    order pass private public raise return select self set static table then true try update var void where while with
""")


def stretches(text: str) -> list[str]:
    """Each run of plain words, with the rest of its comment, string or line. The time taken is linear."""
    pattern = _SPACED
    if not text.isascii():
        pattern, text = _ANY_SCRIPT, _INVISIBLE.sub("", normalize("NFKC", text))
    spans: list[list[int]] = []
    done = at = 0
    while run := pattern.search(text, at):
        at = run.end()
        if not (run.lastgroup or _is_language(run)):
            continue
        start, closer = _opening(text, done, run.start())
        if spans and not text[done:start].strip(_MARKS):
            start = spans.pop()[0]
        # A run may go on from a comment into the statement below it, which is then read afresh.
        done = at = next(closer.finditer(text, run.start() if closer is _COMMENT_END else at)).start()
        spans.append([start, done])
    return [_LINE_BREAK.sub(" ", text[start:end]).strip(_MARKS) for start, end in spans]


def _is_language(run: re.Match[str]) -> bool:
    words = [word for word in _LETTERS.findall(run[0].lower()) if word not in _KEYWORDS]
    if len(words) >= _FEWEST_WITHOUT_GRAMMAR or (len(words) > 1 and not _GRAMMAR.isdisjoint(words)):
        return True
    before = run.string[max(run.start() - 3, 0) : run.start()].rstrip(" ")
    opens = before.endswith(("#", "//", "/*", "--", '"', "'")) or run[0][:2].istitle()
    return opens and len(words) >= _FEWEST_WORDS - 1


def _opening(text: str, earliest: int, start: int) -> tuple[int, re.Pattern[str]]:
    """Where the comment, string or line that holds `start` begins, and what ends it."""
    line = max(text.rfind("\n", earliest, start) + 1, earliest + (text[earliest] in _CLOSERS and earliest > 0))
    at = line
    while opener := _OPENER.search(text, at, start + 1):
        closer = _CLOSERS.get(opener[0][0])
        if closer is None:
            return opener.end(), _COMMENT_END
        at = next(closer.finditer(text, opener.end())).end()
        if at > start:
            return opener.end(), closer
    return line, _LINE_END
