"""Judges a program's call by its verb and by where its service is. docs/services.md gives the rules."""

import re
from dataclasses import replace
from typing import Literal

from tiergate_classifiers.calls.facts import EffectKind, LocalData
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.services import vocabulary as v
from tiergate_classifiers.calls.services.orms import empties_a_table
from tiergate_classifiers.calls.services.phrases import Verb, data_among, nouns_of, verb_of
from tiergate_classifiers.calls.services.stores import Place, Store, farthest
from tiergate_classifiers.calls.shell import marks, places
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.table import Program

# The effect that a verb gives, or None to leave the entry's own.
Outcome = EffectKind | Literal["none"] | None

_UNLISTED = Program(verbs="unlisted", clusters=False)
_PROJECT = Program(verbs="project", clusters=False)
_HELD = ("deploy", "publish")
_SHIPS: dict[str, EffectKind] = {"deploy": "deploy", "publish": "publish", "push": "push", "upload": "upload"}
_VERB_FLAGS = word_set("delete purge destroy wipe drop")
# Said of a local server or project as often as of a remote service.
_ALSO_LOCAL = word_set("start stop restart reload kill add up down save write")
_CLIENT = re.compile(r"(?:ctl|cli|adm|admin)(?:\.jar|\.sh)?\Z")
_SEARCHER = re.compile("grep|search|find")
_DEEPEST_VERB = 6  # `cloud beta compute groups managed delete`
_DEEPEST_UNLISTED_VERB = 3


def settle(call: Call, args: Arguments) -> None:
    """Say which store the call works on, and give an entry that goes by its verbs the effect that they have."""
    program = args.program
    if program.holds:
        place = farthest(filter(None, (places.named_host(call, args), _stage(call, args))))
        name = next((word for word in args.of("database") if word.replace("-", "_").isidentifier()), "")
        call.store = Store(place or ("remote" if program.verbs == "remote" else "local"), program.holds, name)
    if args.has(*v.DRY_RUNS) and (program.verbs or program.effect in ("deploy", "drop", "destroy")):
        args.program = replace(program, effect="opaque" if program.effect == "opaque" else "none")
    elif program.verbs == "project" and empties_a_table(" ".join([*call.words, call.stdin or ""])):
        args.program = replace(program, effect="drop")
    elif program.verbs and (effect := _effect(call, args, call.words[0])):
        args.program = replace(program, effect=effect)


def read_unlisted(call: Call, command: list[str], installed: bool) -> None:
    """A project's own program is there to be tried out, so less is held against it."""
    name = command[0].rpartition("/")[2]
    if not name.islower() or _SEARCHER.search(name):
        return
    is_own = not installed or name == call.report.workdir.rpartition("/")[2]
    args = parse_arguments(_PROJECT if is_own else _UNLISTED, command)
    if args.has(*v.DRY_RUNS) or command[-1] == "-h":
        return
    call = replace(call, words=command)
    effect = _effect(call, args, name)
    if effect is not None and effect != "none":
        call.effect(effect)


def _stage(call: Call, args: Arguments) -> Place | None:
    return "local" if args.has("--local") else places.named_stage(call, args)


def _effect(call: Call, args: Arguments, name: str) -> Outcome:
    verb, operands = _verb(args, name)
    if verb is None:
        return None
    program = args.program
    if verb.force in ("look", "report"):
        # A report far from the end is only the group of a verb that is not known, as in `logs frobnicate`.
        is_last = verb.at == len(operands) - 1 or (verb.at == len(operands) - 2 and verb.at > 0)
        is_sure = verb.force == "look" or is_last or program.effect not in _HELD
        # A secrets manager, which `wraps` commands to give them secrets, may print one under any verb.
        return "none" if is_sure and program.verbs in ("remote", "local") and not program.wraps else None
    if program.verbs == "remote":
        return _on_remote(call, args, verb, operands)
    if not verb.changes:
        return None
    if program.verbs == "local":
        return _on_store(call, verb, operands)
    return _by_hints(call, args, verb, operands, name)


def _verb(args: Arguments, name: str) -> tuple[Verb | None, list[str]]:
    """The verb, and the operands that it is among. It may also be an option, or a part of the program's name."""
    listed = args.program.verbs in ("remote", "local")
    depth = _DEEPEST_VERB if listed else _DEEPEST_UNLISTED_VERB
    operands = [word for option, word in args.positional if _takes_no_value(option)]
    if verb := verb_of(operands[:depth]):
        return verb, operands
    # The word after an unknown option may be its value, so it counts only where there is no other verb.
    everything = [word for _, word in args.positional]
    if (verb := verb_of(everything[:depth])) and (verb.force == "destroy" or (listed and verb.at == 0)):
        return verb, everything
    options = sorted(flag[2:] for flag in args.flags if flag.startswith("--") and "=" not in flag)
    verbs = [(verb, option) for option in options if (verb := verb_of([option])) and _is_verb(option, verb, listed)]
    if verbs and args.program.effect not in _HELD:
        verb, option = max(verbs, key=lambda each: (each[0].removes, each[0].changes))
        subjects = [word for flag, value in args.positional if flag[2:] in v.DATA for word in (flag[2:], value)]
        return verb, [option, *subjects]
    pieces = words(name.rpartition("/")[2].partition(".")[0])
    if (
        len(pieces) > 1
        and args.program.verbs != "project"
        and (word := next(filter(v.DESTROYS.__contains__, pieces), ""))
    ):
        return Verb("destroy", word, 0), ["-".join(pieces)]
    return None, operands


def _takes_no_value(option: str) -> bool:
    return not option or option in v.SWITCHES or option.startswith("--no-")


def _is_verb(option: str, verb: Verb, listed: bool) -> bool:
    """`--delete` and `--reset-offsets` say what the call does. `--drop-console` and `--clean` only say how."""
    if option == verb.word:
        return listed or option in _VERB_FLAGS
    return verb.removes and data_among(nouns_of([option])) is not None


def _on_remote(call: Call, args: Arguments, verb: Verb, operands: list[str]) -> Outcome:
    """A platform's client, which works on this machine only when pointed at an emulator."""
    guarded = args.program.effect in _HELD
    emulated = args.has("--endpoint-url") and places.named_host(call, args) == "local"
    if emulated or (not guarded and args.has("--local")):
        call.store = Store("local", "data")
        return _on_store(call, verb, operands) or "opaque"
    group = v.singular(operands[0].partition(":")[0])
    is_setting = group in v.SETTINGS and (not verb.removes or group in v.UPKEEP)
    is_self = len(operands) == 1 and verb.word in ("update", "upgrade", "configure")
    return "deploy" if verb.changes and not (guarded or is_setting or is_self) else None


def _on_store(call: Call, verb: Verb, operands: list[str]) -> Outcome:
    if not verb.removes:
        return "deploy" if call.store.place == "remote" and verb.word != "publish" else None
    what = data_among(nouns_of(operands[: verb.at + 2])) if call.store.what == "data" else None
    call.store = call.store._replace(what=what or call.store.what, name=_name(verb, operands) or call.store.name)
    return "destroy"


def _by_hints(call: Call, args: Arguments, verb: Verb, operands: list[str], name: str) -> Outcome:
    """Nothing is known of the program, so its nouns and options must show that a service is meant."""
    is_own = args.program.verbs == "project"
    if not is_own and (verb.word == "deploy" or (verb.word in _SHIPS and operands[0] == verb.word)):
        return _SHIPS[verb.word]
    nouns = nouns_of(operands[: verb.at + 1])
    if verb.at == 0 and len(nouns) == 1:  # `delete queue jobs`
        nouns += [noun for word in operands[1:2] if len(words(word)) == 1 for noun in nouns_of([word])]
    what = data_among(nouns)
    if what is None and not v.UPKEEP.isdisjoint(nouns):
        return None
    place = farthest(filter(None, (places.named_host(call, args), _stage(call, args))))
    if verb.removes and what is not None:
        return _data_lost(call, verb, operands, what, place or ("local" if is_own else None))
    if place == "remote":
        is_weighty = verb.removes or verb.word in v.MIGRATES or what == "database"
        return "deploy" if is_weighty or not (is_own or verb.word in _ALSO_LOCAL) else None
    if is_own:
        return None
    is_resource = not (v.RESOURCES | v.ACCOUNTS).isdisjoint(nouns) or (verb.at > 0 and bool(_CLIENT.search(name)))
    is_infrastructure = not v.INFRASTRUCTURE.isdisjoint(nouns)
    if verb.force == "destroy" or (verb.force == "remove" and (is_resource or is_infrastructure)):
        is_bare = operands[0] == verb.word and not (is_resource or is_infrastructure or place)
        if is_bare and any(word.startswith(("./", "/tmp/")) for word in operands[1:2]):
            return None  # a file that it names
        call.store = Store(place or ("local" if is_bare else "unknown"), "data", _name(verb, operands))
        return "destroy"
    disturbs = is_infrastructure or (is_resource and verb.force == "disrupt" and verb.word not in _ALSO_LOCAL)
    return "deploy" if disturbs and place not in ("local", "scratch") else None


def _data_lost(call: Call, verb: Verb, operands: list[str], what: LocalData, place: Place | None) -> Outcome:
    # A developer's tools drop, reset and clear what is here. It is platforms that delete and destroy.
    usual: Place = "unknown" if verb.word in ("delete", "destroy", "terminate") else "local"
    call.store = Store(place or usual, what, _name(verb, operands))
    return "drop" if what == "database" else "destroy"


def _name(verb: Verb, operands: list[str]) -> str:
    """What the thing that goes is called."""
    after = (word.removeprefix("name=") for word in operands[verb.at + 1 : verb.at + 3])
    return next((word for word in after if v.singular(word) not in v.DATA and not marks.is_pattern(word)), "")
