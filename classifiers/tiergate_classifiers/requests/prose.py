"""The user's own sentences in a message, without what they pasted or quoted."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_NORMALISED_AT_ONCE = 256  # NFKC is quadratic in a run of combining marks
_MARKS = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\u0130", '\'\'\'"""""""i')
_FENCE = re.compile(r"`{3,}|~{3,}|\"{3}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,60})(?:\s[^<>]{0,1000})?>|<!--|-->")
_FORWARDED = re.compile(
    r"^[ \t-]{0,20}(?:(?:begin )?forwarded message|original message|from: [^\n@]{0,80}@|on [^\n]{6,120} wrote:$)",
    re.IGNORECASE | re.MULTILINE,
)
# A greeting that does not open the message opens someone else's.
_LETTER = re.compile(
    r"(?<=\n)(?:hi|hello|hey|dear|hallo|bonjour|hola|ciao)\b[^\n,]{0,30},\r?$", re.IGNORECASE | re.MULTILINE
)
_ITEM = re.compile(r"(?:[-*+\u2022]|\d{1,3}[.)]|[a-z]\))\s+(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s+")
_PROMPT = re.compile(
    r"[$%\u276f\u279c]\s|PS [A-Z]:|[\w.-]{1,40}@[\w.-]{1,60}[: ][^\n]{0,120}[$#%] |Traceback \(|diff --git |@@ "
    r"|#! ?/"
)
_OUTPUT = re.compile(
    r"""[>|{}\u2500-\u259f\u23bf\u23fa\u2713\u2717\u2714\u2716\u25cf] | \[\s*[{"\d] | "[^"]{1,80}"\s*: | //\s | /\*
    | \[?\d{2,4}[-/:]\d\d[-/:]\d\d | \[[\w:.-]{2,30}\]\s | at\s\S{1,200}(?:\s\(|:\d) | File\s" | \S{1,200}:\d+:
    | (?i:error|fatal|hint|warning|warn|remote|info|debug|usage|panic|stderr|stdout|assistant|npm\s(?:err!|warn|error))
      (?:\[\w{1,12}\])?[:!]
    | (?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b | \w{1,60}(?:Error|Exception)\b: | \(use\s" | !\s\[
    | Merge\s(?:branch\s[`']|pull\srequest\s\#\d+\sfrom)
    | On\sbranch\s\S+$ | Your\sbranch\s(?:is|and)\s | Please\scommit\syour\schanges\sor\s""",
    re.VERBOSE,
)
# A command with its failure beneath it has been run already.
_COMMAND, _FAILURE = re.compile(r"(?:git|gh|docker|rm) "), re.compile(r"(?i:fatal|error|remote|hint):|! \[")
_QUOTED = re.compile(r"\"[^\"]{1,4000}\"|(?<![\w'])'[^'\n]{1,400}'(?!\w)")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,500})\)")
_SENTENCE = re.compile(
    r"(?:`[^`]{1,300}`|e\.g\.|i\.e\.|[.!?](?=[\w/~*.-])|[^.!?;\u3002\u061f\u0964])+[.!?;\u3002\u061f\u0964]*"
)
_QUOTATION = '"\u2026"'


class Sentence(NamedTuple):
    text: str
    opens: str = ""  # what it is the first sentence of: a "paragraph", a "heading", an "item" of a list or a "line"


def sentences(text: str) -> Iterator[Sentence]:
    text = _without_elements(_without_fences(_normalised(text))).lstrip("\r\n")
    for opening in (_FORWARDED, _LETTER):
        if found := opening.search(text):
            text = text[: found.start()]
    for opens, line in _lines(_QUOTED.sub(_unquoted, text)):
        for found in _SENTENCE.finditer(_LINK.sub(_linked, line).replace("**", "")):
            if not found[0].isspace():
                yield Sentence(found[0].strip(), opens)
                opens = ""


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    pieces = (text[at : at + _NORMALISED_AT_ONCE] for at in range(0, len(text), _NORMALISED_AT_ONCE))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).translate(_MARKS)


def _without_fences(text: str) -> str:
    """A fence that is never closed takes the rest."""
    kept, start, opened = [], 0, ""
    for fence in _FENCE.finditer(text):
        if not opened:
            kept.append(text[start : fence.start()])
            opened = fence[0]
        elif fence[0].startswith(opened):
            start, opened = fence.end(), ""
    return "\n>\n".join([*kept, "" if opened else text[start:]])


def _without_elements(text: str) -> str:
    """A tag that is never closed may be a placeholder, such as `<name>`. One with a line to itself takes the rest."""
    tags = [(tag, tag[2] or "comment", bool(tag[1]) or tag[0] == "-->") for tag in _TAG.finditer(text)]
    last_closed = {name: tag.start() for tag, name, closes in tags if closes}
    kept, start, inside, depth = [], 0, "", 0
    for tag, name, closes in tags:
        if name == inside:
            depth += -1 if closes else 1
            if not depth or tag.start() == last_closed[name]:
                start, inside = tag.end(), ""
        elif not inside and not closes:
            if last_closed.get(name, 0) > tag.start():
                kept.append(text[start : tag.start()])
                inside, depth = name, 1
            elif text[tag.start() - 1 : tag.start()] in "\n" and text[tag.end() : tag.end() + 1] == "\n":
                return "\n>\n".join([*kept, text[start : tag.start()]])
    return "\n>\n".join([*kept, text[start:]])


def _unquoted(quoted: re.Match[str]) -> str:
    """One word in quotes is a name, and a command in quotes is as good as one in backticks."""
    inner = quoted[0][1:-1]
    if (
        quoted.string[quoted.end() : quoted.end() + 1] == ":"
        or quoted.string[quoted.start() - 5 : quoted.start()] == "(use "
    ):
        return _QUOTATION + ":" if "\n" in inner else quoted[0]
    if len(inner) < 100 and "\n" not in inner and (" " not in inner or inner.startswith("git ")):
        return f"`{inner}`"
    return _QUOTATION


def _linked(link: re.Match[str]) -> str:
    return link[2] if link[2].startswith("http") else link[1]


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """A wrapped line is joined to the one before it. A terminal's transcript runs on to the next empty line."""
    opens, parts, following = "", [""], "paragraph"
    in_transcript = in_list = False
    for raw in text.splitlines():
        line = raw.strip()
        item, heading = _ITEM.match(line), _HEADING.match(line)
        in_transcript = bool(line) and (in_transcript or bool(_PROMPT.match(line)))
        indented = raw.startswith(("    ", "\t")) and not (in_list and item)
        if not line or in_transcript or indented or _OUTPUT.match(line):
            if line and following == "line" and _COMMAND.match(parts[0]) and _FAILURE.match(line):
                parts = [""]
            following = "paragraph" if line or following == "paragraph" else "gap"
            continue
        in_list = bool(item) or (in_list and raw[0] == " ")
        if following == "line" and not item and line[0].islower() and len(parts[-1]) > 60 and parts[-1][-1] != ":":
            parts.append(line)
            continue
        yield opens, " ".join(parts)
        marker = item or heading
        opens = "heading" if heading else "item" if item and following != "paragraph" else following
        parts, following = [line[marker.end() :] if marker else line], "line"
    yield opens, " ".join(parts)
