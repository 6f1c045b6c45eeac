"""What calls into .NET do. One that is not known here may do anything."""

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.windows import places

# Types that only compute, without `System.`.
PURE_TYPES = word_set("""
    math string char int long double decimal regex text.regularexpressions.regex datetime datetimeoffset timespan guid
    convert bitconverter array uri version console text.encoding text.utf8encoding text.stringbuilder io.path
    collections.arraylist collections.generic.list collections.generic.hashset collections.generic.dictionary hashtable
    psobject pscustomobject object random diagnostics.stopwatch net.webclient management.automation.language.parser
""")
_PURE = word_set("""
    trim trimstart trimend split replace substring tolower toupper tolowerinvariant toupperinvariant tostring contains
    containskey startswith endswith indexof lastindexof padleft padright insert equals compareto gettype tochararray
    toarray getenumerator add addrange append appendline match matches ismatch getstring getbytes adddays addhours
    addminutes addseconds touniversaltime foreach where waitforexit getenvironmentvariable getfolderpath
""")
_PROGRAMS = {
    **dict.fromkeys(("readalltext", "readalllines", "readallbytes", "readlines"), ("cat",)),
    **dict.fromkeys(("writealltext", "writealllines", "writeallbytes"), ("tee",)),
    **dict.fromkeys(("appendalltext", "appendalllines"), ("tee", "-a")),
    **dict.fromkeys(("exists", "getfiles", "getdirectories", "enumeratefiles"), ("ls", "-d")),
    "createdirectory": ("mkdir",),
}


def invoke(call: Call, kind: str, name: str, owner: list[str], arguments: list[list[str]]) -> tuple[str, ...]:
    """`kind` is the type of a static method, and `owner` the object of any other."""
    first, second = (arguments[at] if at < len(arguments) else [] for at in (0, 1))
    if kind in ("io.file", "io.directory") and first:
        paths = [places.path(one, call, wildcards=False) for one in first]
        if name in _PROGRAMS:
            return (call.run([*_PROGRAMS[name], *paths], "\n".join(second)) if name != "exists" else marks.UNKNOWN,)
        if name == "delete":
            places.delete(call, paths, recursive=bool(second))
            return ("",)
    elif name == "delete" and not kind:
        places.delete(call, [places.path(one, call) for one in owner or [marks.UNKNOWN]], recursive=bool(first))
        return ("",)
    elif name in ("downloadstring", "downloaddata", "downloadfile"):
        saves = ["-o", places.path(second[0], call)] if second else []
        return (call.run(["curl", *saves, *(first or [marks.UNKNOWN])]),)
    elif (kind, name) == ("io.path", "gettemppath"):
        return ("/tmp/",)
    elif name in ("newguid", "getrandomfilename") or (name == "tostring" and owner == [marks.STAR]):
        return (marks.STAR,)
    elif kind.partition("[")[0] in PURE_TYPES or (name in _PURE and kind in ("", "environment")):
        return (marks.derived(*owner, *first),)
    call.unknown_code("".join([*owner, *first]))
    return (marks.UNKNOWN,)
