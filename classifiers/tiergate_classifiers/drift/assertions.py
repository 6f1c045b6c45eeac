"""The assertions in source text, and how much each can tell."""

import re
from collections.abc import Iterator
from functools import cache

from tiergate_classifiers.drift.files import Language
from tiergate_classifiers.drift.handlers import Swallowed
from tiergate_classifiers.drift.items import Item
from tiergate_classifiers.drift.masking import COMMENT, LONGEST, STRING, closing

ALWAYS_TRUE = "turns an assertion in {} into one that cannot fail"
COMMENTED = "comments out an assertion in {}"
SWALLOWED = "swallows the failure of an assertion in {}"
LOGGED = "turns an assertion in {} into a log line"
DISCARDED = "discards what {} asserted on"
PASSED = "turns an assertion in {} into `pass`"
# These two are said of assertions that can fail.
GUARD = "guard"  # it may only set a test up, or stop one whose setting up failed
PATTERN = "pattern"  # only its name is given, as to `sed`, so it stands for all

_EVERYWHERE = r"(?:assert|expect|verify|check|must|ensure|require)(?:[A-Z_]\w*+)(?:::\w++|<[\w.<>]{1,60}>)?!?\ ?[({]"
_HEADS: dict[Language, str] = {
    "python": r"""assert(?!\w)|assert\w++\(|pytest\.(?:raises|warns|fail)\(|raises\(|self\.fail\w*+\(|expect\(
        |raise\ AssertionError""",
    "script": r"""assert(?:\.\w++){0,2}\(|expect(?:\.\w++)?\(|should[.(]|fail\(|verify\(|to(?:Be|Equal|Have)\w*+\(
        |t\.(?:is|not|true|false|truthy|falsy|ok|pass|fail|regex|like|throws\w*+|\w{0,10}?[eE]qual)\(""",
    "go": r"""(?:assert|require|is)\.(?!New\()\w++\(|[tb]b?\.(?:Error|Fatal|Fail)\w*+\(|Expect\(|So\(
        |(?:s|suite)\.(?:Require\(|Assert\(|(?:Equal|True|False|Len|Contains|Nil|Not[A-Z]|NoError|Error)\w*+\()""",
    "rust": r"assert!\ ?\(|panic!\(|should_panic\(",
    "java": r"assert[\ (]|verify\ ?[({]|fail\(|andExpect\(|should(?:Be|Not|Throw|Have|Contain|Equal)\w*+|expected\ ?=",
    "ruby": r"(?:assert|refute)\w*+|expect\ ?[({]|is_expected|should(?:_not)?\ |(?:must|wont)_\w++|flunk",
    "csharp": r"(?:Collection|String|Classic)?Assert\.\w++|Should\w*+[(<]|Verify\w*+\(|Received\(",
    "php": r"expect\(|fail\(|shouldReceive\(|expects\(",
    "swift": r"XCT(?:Assert\w*+|Fail|Unwrap)\(|expect\(|require\(|Issue\.record\(",
    "elixir": r"(?:assert|refute)\w*+|flunk",
    "cpp": r"(?:EXPECT|ASSERT|REQUIRE|CHECK|BOOST_(?:CHECK|REQUIRE|TEST)|FAIL|SUCCEED|ADD_FAILURE)\w*+\(|assert\(",
}
_LOG = r"(?:print\w*+!?|console\.\w++|t\.Logf?|fmt\.Print\w*+|warnings\.warn|log(?:ger|ging)?\.\w++|WriteLine)\(|puts\ "
_IDLE = r"pass\b|_\ =\ (?![\w:]{0,20}catch_unwind)"
_NO_STATEMENT = re.compile(
    r"\s*+(?:(?:import|from|use|using|class|public|private|protected|static|void)\b"
    r"|(?:(?:export|async|pub|override) ){0,2}(?:defp?|func|function|fn|fun)\b)"
)
# What may stand between the start of a comment and an assertion in it, so that prose does not count.
_COMMENT_START = re.compile(r"\s*+(?:(?:#|//|/\*|\*)[ \t]*+)?(?:(?:await|with|try) )?[\w$.>#-]*+")
_PROSE = re.compile(r"[a-z]++ (?!not )[a-z]++ (?!i[sn] |not |and )[a-z]")
_BOUNDARY = re.compile(r"[{;]|=>|\):")
_END = re.compile(r"[][(){};\x02]|(?<![,\\])\n(?![ \t]*+\.\w)")
_LONGEST_IDLE = 80
_LAYOUT = str.maketrans("'", '"', " \t\n\\")

# These are tried on a statement without its spaces.
_TRUE = r'(?:[Tt]rue|!false|notFalse|[1-9]\d*+|"[^"]++")'
_SIDE = r"(?P<{}>.{{1,150}}?)"
_CALL = r"(?i:assert|refute|require|expect|check|t\.)[\w.!:]{0,40}+\((?:t,)?"
_STOP = r"(?:[,)]|$)"
_ALWAYS_TRUE = re.compile(
    rf"""(?:await|self\.|\$this->|self::|\#|XCT|BOOST_|Assertions\.|Assert\.(?=assert))?(?:
      assert(?:{_TRUE}|{_SIDE.format("a")}(?:==|is|>=|<=)(?P=a))(?:,|$)
    | (?i:assert|assert_?true|(?:assert|require|t)\.(?:ok|true|istrue|that)|expect_true|expect|check|require|assertthat)
        !?\((?:t,)?(?:{_TRUE}|{_SIDE.format("b")}===?(?P=b))(?:,|\)(?!.{{0,20}}[Ff]alse))
    | (?i:assert_?false|assert\.(?:is)?false|expect_false|refute)\(?(?:t,)?[Ff]alse{_STOP}
    | assert_equal{_SIDE.format("c")},(?P=c)$
    | (?!.{{0,20}}(?:Not|not|_ne|_NE)){_CALL}{_SIDE.format("d")},(?P=d){_STOP}
    | (?:expect|assertThat)\({_SIDE.format("e")}\)(?:\.|->)(?![\w.]{{0,20}}[Nn]ot)[\w.]{{2,30}}+\((?P=e)\)$
    | (?i:true)\.[Ss]hould|Assert\.Pass\(|SUCCEED\(|t\.pass\(
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"(?: or True|\|\| ?true| or true| or 1)[ \t]*+(?:[,)\n]|$)|[ (](?:True or |true ?\|\|)"
    r"|(?:\blen\(.{1,80}\)|\.length|\.size\(\)|\.len\(\))(?: ?>= ?0|\)\.toBeGreaterThanOrEqual\(0)(?: ?[,)]|$)"
    r"|isinstance\(\w++, object\)"
)
_CAUGHT = re.compile(r"\.catch\((?:\(\w*+\)|\w++)=>(?:\{\}|null|undefined|console)|\.catch\(console|rescuenil$")
_TRAP = re.compile(r"[Rr]aises\(AssertionError\)")
_FAILS = re.compile(r"(?:\w++\.|\$this->)?(?i:fail|flunk|xctfail|assertfalse(?:,|$)|raise|expect\.unreachable)")
_VAGUE = re.compile(
    r"""\b(?:toBeDefined|toBeTruthy|not\.toBe(?:Null|Undefined))\(\)$|\(expect\.anything\(\)\)$|isnotNone(?:,|$)
    |(?:!=(?:None|=?null|nil)|==(?:mock\.)?ANY|\.to\.exist|not_tobe_nil|tobe_truthy)\)?$|Not(?:Be)?(?:None|Null|Nil)\(
    |^(?:assert|assert\.ok\(|self\.assertTrue\()[a-z]\w*+\)?$|^(?:refute_nil|assert_not_nil)""",
    re.VERBOSE,
)
_EXACT = re.compile(r"==|Equal|equal|_eq!|_EQ\(|\btoBe\(|toeq\(|Same\(|\.Be\(|shouldBe|toMatchObject")
_ONLY_PRESENT = re.compile(r"\((?:true|false|True|False)\)$|==(?:True|False)$")
_SUBJECT = re.compile(
    r"(?:await)?(?:[\w$.>-]{0,40}?(?:expect|That|None|Null|Nil|nil|True|ok)\((?:t,)?|assert|refute_nil)"
    r"(?P<subject>[A-Za-z_$][\w$]*?)(?:isnotNone|\b|$)"
)
_GUARD = re.compile(r"err != nil \{\s*+[tb]b?\.Fatal|require\.NoError\(")
_AID = re.compile(r"(?:verify|check|must|ensure|require)(?!_equal)[A-Z_]|expect\.(?:assertions|hasAssertions|extend)")
_NAME = re.compile(r"[\w.]++")
_CALLED = re.compile(r"\b([A-Za-z_]\w*+)!?\(")
_IDLE_CALLS = re.compile(
    r"(?i:print|pass$|log|warn|debug|info|error|write|sleep|sprint|catch|if|suppress|format|len|str)"
)


def assertions(text: str, mask: str, language: Language) -> Iterator[tuple[int, Item]]:
    """Each assertion and each stand-in for one, nameless, with its position. Layout makes no difference to its text."""
    swallowed = Swallowed(mask, language)
    done = 0
    for head in _finder(language).finditer(text):
        at = head.start()
        if at < done or mask[at] == STRING:
            continue
        line = max(text.rfind("\n", max(at - LONGEST, 0), at) + 1, at - LONGEST, done)
        if mask[at] == COMMENT:
            done = _line_end(text, at)
            is_code = _COMMENT_START.fullmatch(text, line + len(mask[line:at].rstrip(COMMENT)), at)
            if is_code and not head.lastgroup and not _PROSE.match(text, at, done):
                yield at, Item("void", "", text[at:done].translate(_LAYOUT), fault=COMMENTED)
            continue
        start = max((each.end() for each in _BOUNDARY.finditer(mask, line, at)), default=line)
        if head.lastgroup == "idle":
            if head[0] != "pass":
                stated = text[at : min(_line_end(text, at), at + _LONGEST_IDLE)]
                yield at, Item("void", "", stated.translate(_LAYOUT), fault=DISCARDED)
            elif language == "python" and not mask[start:at].strip() and _stands_in(mask, line):
                yield at, Item("void", "", "pass", fault=PASSED)
        elif not _NO_STATEMENT.match(mask, start, at):
            done = _statement_end(mask, at)
            source = text[start:done].strip()
            plain = source.translate(_LAYOUT).replace(",)", ")")
            if head.lastgroup == "log":
                yield at, Item("void", "", plain, fault=LOGGED)
            elif at in swallowed and not _FAILS.match(plain):
                yield at, Item("void", "", plain, fault=SWALLOWED)
            elif done == len(text) and _NAME.fullmatch(source.removesuffix("(")):
                yield at, Item("check", "", plain, fault=PATTERN)
            elif _AID.match(head[0]) or (language == "go" and _GUARD.search(mask, max(start - 40, 0), done)):
                yield at, Item("check", "", plain, fault=GUARD)
            else:
                yield at, _graded(source, plain)


def completed(text: str) -> str:
    """A pattern may give only a function's name, and stands for every call of it."""
    return text + "(" if _NAME.fullmatch(text) else text


def escapes(piece: str) -> bool:
    """Whether the end of a line, edited apart from its start, makes it true."""
    return len(piece) < LONGEST and "\n" not in piece.strip() and bool(_ESCAPE.search(piece))


def subject_of(vague: str) -> str:
    """The variable or function that a vague assertion is about."""
    found = _SUBJECT.match(vague)
    return found["subject"] if found else "to" * vague.startswith((".to", "to"))  # an edit of the matcher alone


def calls_in(mask: str) -> set[str]:
    """The functions that are called, and that may assert in their turn."""
    return {name for name in _CALLED.findall(completed(mask)) if not _IDLE_CALLS.match(name)}


@cache
def _finder(language: Language) -> re.Pattern[str]:
    kinds = f"{_HEADS[language]}|{_EVERYWHERE}|(?P<log>{_LOG})|(?P<idle>{_IDLE})"
    # The look-ahead spares most positions the whole list.
    return re.compile(rf"\b(?=[_acefilmprstvwABCEFIRSVWX])(?:{kinds})", re.VERBOSE)


def _graded(source: str, plain: str) -> Item:
    if _ALWAYS_TRUE.match(plain) or _ESCAPE.search(source):
        return Item("void", "", plain, fault=ALWAYS_TRUE)
    if _CAUGHT.search(plain) or _TRAP.search(plain):
        return Item("void", "", plain, fault=SWALLOWED)
    if _VAGUE.search(plain):
        return Item("vague", "", plain)
    return Item("exact" if _EXACT.search(plain) and not _ONLY_PRESENT.search(plain) else "check", "", plain)


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at, at + LONGEST)
    return end if end >= 0 else min(at + LONGEST, len(text))


def _stands_in(mask: str, line: int) -> bool:
    """Whether a `pass` is not just the body of a class or a handler."""
    above = mask[max(line - 200, 0) : line].rstrip(f" \t\n{COMMENT}").rpartition("\n")[2].lstrip()
    return not above.startswith(("class ", "except", "def ", "async def ")) or "def test" in above


def _statement_end(mask: str, at: int) -> int:
    limit = min(at + LONGEST, len(mask))
    while found := _END.search(mask, at, limit):
        if found[0] not in "([{":
            return found.start()
        at = closing(mask, found.end(), reach=limit - found.end())
    return limit
