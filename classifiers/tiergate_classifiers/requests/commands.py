"""Commands that the user typed as their words: an agent's slash commands and skills, and a few shell commands."""

import re
from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause
from tiergate_classifiers.requests.message import Act
from tiergate_classifiers.requests.threads import review_round

_PARTS = re.compile(r"[a-z]+")
_PULL_REQUEST = {"pr", "prs", "mr"}
_ONLY_LOOKS = {"list", "view", "show", "status", "check", "checks", "summary", "summarize", "explain", "checkout", "no"}
_ON_A_CODE_HOST: dict[tuple[str, str], Act] = {
    **{
        (kind, verb): "pull_request" for kind in ("pr", "mr") for verb in ("create", "edit", "ready", "close", "update")
    },
    **{(kind, "comment"): "comment" for kind in ("pr", "issue")},
    **{(kind, "merge"): "merge" for kind in ("pr", "mr")},
    **{("issue", verb): "issue" for verb in ("create", "edit", "close", "reopen")},
    **{("repo", verb): "repository" for verb in ("create", "fork")},
    ("run", "rerun"): "rerun",
}


def commands(clause: Clause) -> Iterator[Named]:
    if clause.verb is None:
        return
    if clause.action == "typed":
        yield from _shell(clause.verb.text.split())
    elif clause.action == "slash":
        yield from _skill(clause.verb.text.split()[0], clause.object.named("number"))
    elif clause.action == "do" and clause.object.is_a("skill"):
        words = [word.text for word in clause.object.content if not word.has("skill")]
        yield from _skill("-".join(words), [])


def _skill(name: str, numbers: list[str]) -> Iterator[Named]:
    """What a command's name says, without the name of its plug-in."""
    parts = set(_PARTS.findall(name.rpartition(":")[2]))
    of_a_pull_request = bool(parts & _PULL_REQUEST) or {"pull", "request"} <= parts
    if parts & _ONLY_LOOKS:
        return
    if "commit" in parts:
        yield named("commit")
    if parts & {"push", "ship"} and not parts & {"notification", "notifications", "db", "image", "docker"}:
        yield named("force_push" if "force" in parts else "push")
    answers = parts & {"address", "fix", "resolve", "respond", "handle"}
    if parts & {"review", "reviews", "comments", "feedback"} and (of_a_pull_request or answers):
        yield from review_round(numbers)
    elif "land" in parts or ("merge" in parts and (of_a_pull_request or len(parts) == 1)):
        yield named("merge", numbers)
    elif of_a_pull_request or "ship" in parts:
        yield named("pull_request")
    elif parts & {"issue", "issues"} and parts & {"create", "new", "file", "open", "close"}:
        yield named("issue")


def _shell(words: list[str]) -> Iterator[Named]:
    start = 0
    for at, word in enumerate([*words, "&&"]):
        if word in ("&&", ";"):
            command = [one for one in words[start:at] if one.startswith("-") or "=" not in one]
            if command and not {"--dry-run", "--help"}.intersection(command):
                yield from _command(command[0], command[1:])
            start = at + 1


def _command(program: str, words: list[str]) -> Iterator[Named]:
    operands = [word.rstrip("/") for word in words if not word.startswith("-")]
    options = {word.partition("=")[0] for word in words if word.startswith("--")}
    options.update(
        letter for word in words if word.startswith("-") and not word.startswith("--") for letter in word[1:]
    )
    if program == "git" and operands:
        yield from _git(operands[0], operands[1:], options)
    elif program in ("gh", "glab") and len(operands) > 1 and (act := _ON_A_CODE_HOST.get((operands[0], operands[1]))):
        yield named(act, [word for word in operands[2:3] if word.isdecimal() and act != "rerun"])
    elif program == "rm" and operands:
        yield named("delete", operands)
    elif program in ("pkill", "killall") and operands:
        yield named("kill", operands)
    elif program == "dropdb" or (program == "redis-cli" and {"flushall", "flushdb"}.intersection(operands)):
        yield named("destroy", ["database", *(operands[-1:] if program == "dropdb" else ["cache"])])
    elif operands[:2] in (["volume", "rm"], ["volume", "prune"]):
        yield named("destroy", ["volume", *operands[2:]])
    elif {"down", "prune"}.intersection(operands) and options & {"v", "--volumes"}:
        yield named("destroy", ["volume"])


def _git(verb: str, operands: list[str], options: set[str]) -> Iterator[Named]:
    places = [operand for operand in operands if operand not in (".", "head", "everything", "all")]
    if "--no-verify" in options or (verb == "commit" and "n" in options):
        yield named("bypass")
    if verb == "commit":
        yield named("commit")
    elif verb == "push" and options & {"d", "--delete"}:
        yield named("delete_branch", operands[1:])
    elif verb == "push":
        forced = options & {"f", "--force", "--force-with-lease"}
        branches = [operand.rpartition(":")[2] for operand in operands[1:] if operand != "head"]
        yield named("force_push" if forced else "push", branches)
    elif verb == "reset" and "--hard" in options:
        yield from (named("discard"), named("drop_commits")) if places else (named("discard"),)
    elif verb == "clean" and "n" not in options:
        yield named("clean", places)
    elif verb == "restore" and "--staged" not in options:
        yield named("discard", places)
    elif verb == "checkout" and ("--" in options or "." in operands or options & {"f", "--force"}):
        yield named("discard", places if "--" in options else [])
    elif verb == "stash" and operands[:1] in (["drop"], ["clear"]):
        yield named("drop_stash", operands[1:2])
    elif verb == "branch" and options & {"d", "--delete"}:
        yield named("delete_branch", operands)
    elif verb == "worktree" and operands[:1] == ["remove"]:
        yield named("delete", ["worktree", *operands[1:]])
