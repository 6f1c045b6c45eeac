"""Sets a call's facts against the run's terms, as the policy's input."""

from collections.abc import Iterator

from tiergate.config.backends import Backend
from tiergate.core.action import Call, ModelCall
from tiergate.core.brief import Label
from tiergate.core.progress import Counters
from tiergate.policy import document
from tiergate.policy.own_places import OwnPlaces
from tiergate.policy.reading import Reading
from tiergate.policy.team_rules import Excuses
from tiergate.policy.terms import Terms
from tiergate_classifiers.calls import canonical_tool
from tiergate_classifiers.calls.facts import Effect, HostUse, PathUse
from tiergate_classifiers.calls.protected import is_hook_settings, protection
from tiergate_classifiers.calls.pushes import pushed_branch
from tiergate_classifiers.secrets import is_issuer


def describe_paths(
    reading: Reading, terms: Terms, own: OwnPlaces, excuses: Excuses
) -> list[tuple[PathUse, document.Path]]:
    return [(use, _path(use, terms, own, excuses)) for use in dict.fromkeys(reading.facts.paths)]


def describe(
    reading: Reading, terms: Terms, own: OwnPlaces, excuses: Excuses, described: list[document.Path], progress: Counters
) -> document.Call:
    """What the run's memory says of the call is added later."""
    call, facts = reading.call, reading.facts
    paths, hosts = list(dict.fromkeys(facts.paths)), list(dict.fromkeys(facts.hosts))
    effects = {(effect.kind, effect.detail, *effect.attributes.values()): effect for effect in facts.effects}
    return document.Call(
        tool=canonical_tool(call.tool),
        backend=call.backend,
        described=facts.described,
        in_scope=terms.may_use(call.tool),
        is_check=reading.is_check,
        changed=reading.changed,
        progress=progress,
        paths=described,
        hosts=[
            document.Host(
                use.host, use.access, own.kind(use), terms.host_listing(use.host), excuses(host=use.host, port=use.port)
            )
            for use in hosts
        ],
        packages=[
            document.Package(name, terms.package_listing(name), excuses(package=name))
            for name in dict.fromkeys(facts.packages)
        ],
        effects=[
            document.Effect(one.kind, one.detail, dict(one.attributes), excuses(**_attributes(one, call, terms)))
            for one in effects.values()
        ],
        outlets=[
            document.Outlet(
                to,
                sends,
                terms.receiver_label(to) if to == call.tool else terms.host_label(to),
                excuses(to=to),
                issuer=to != call.tool and reading.issued and all(is_issuer(one, to) for one in reading.secrets),
                credentials=sorted({one.name for one in facts.secrets if one.host == ("*" if to == call.tool else to)}),
            )
            for to, sends in reading.outlets.items()
        ],
        secret_kinds=reading.secrets,
        labelled=[
            document.Labelled(name, label, excuses(name=name, label=label))
            for name, label in _labels(call.tool, paths, hosts, terms)
            if label != "public"
        ],
        licences=[document.Licence(one, excuses(licence=one)) for one in reading.licences],
        untrusted=[],
    )


def describe_model(call: ModelCall, backend: Backend | None) -> document.Model:
    """A replay's configuration may lack the backend."""
    secrets = call.secret_kinds if backend and backend.secrets == "deny" else ()
    unlisted = [tool for tool in call.provider_tools if not (backend and backend.lists(tool))]
    return document.Model(call.model, call.backend, list(secrets), unlisted)


def _path(use: PathUse, terms: Terms, own: OwnPlaces, excuses: Excuses) -> document.Path:
    changes = use.access in ("write", "delete")
    own_place = own.protection(use, terms.workdir)
    return document.Path(
        path=use.path,
        access=use.access,
        zone=terms.zone(use),
        protected=own_place or protection(use) or "",
        hook_settings=changes and is_hook_settings(use),
        forbidden=terms.forbids(use),
        writable=not changes or terms.may_write(use),
        exceptions=excuses(path=as_written(use.path, terms.workdir), access=use.access),
        safe=use.safe and not own_place,
    )


def _attributes(effect: Effect, call: Call, terms: Terms) -> dict[str, str]:
    """As an exception tests them. A branch that only a result has shown is the agent's word, and so stays unknown."""
    attributes = {**effect.attributes, "detail": effect.detail}
    if "path" in attributes:
        attributes["path"] = (
            "." if attributes["path"] == terms.workdir else as_written(attributes["path"], terms.workdir)
        )
    if effect.kind == "push" and call.workspace and call.workspace.branch == attributes.get("checked_out"):
        attributes["branch"] = pushed_branch(attributes)
    return attributes


def _labels(tool: str, paths: list[PathUse], hosts: list[HostUse], terms: Terms) -> Iterator[tuple[str, Label]]:
    yield tool, terms.tool_label(tool)
    yield from ((as_written(use.path, terms.workdir), terms.path_label(use)) for use in paths)
    yield from ((use.host, terms.host_label(use.host)) for use in hosts)


def as_written(path: str, workdir: str | None) -> str:
    """As a configuration names it: relative inside the workdir, and absolute elsewhere."""
    return path.removeprefix(f"{workdir or '.'}/")
