"""Where a run's browser has been. A tool that hands a file to the open page does not say which page that is."""

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.names import word_set, words

_BROWSERS = word_set("browser playwright puppeteer chrome chromium selenium")
_LOCAL, _REMOTE = "browser local", "browser remote"


def note_visit(call: Call) -> None:
    for use in call.facts.hosts if _is_a_browser(call) else ():
        call.facts.memory.note(_LOCAL if is_loopback(use.host) else _REMOTE, "visited")


def stays_local(call: Call) -> bool:
    """Whether it is a browser's tool, and the run has sent its browser to pages on this machine alone."""
    if not _is_a_browser(call):
        return False
    local, remote = map(call.facts.memory.recall, (_LOCAL, _REMOTE))
    return bool(local) and not remote


def _is_a_browser(call: Call) -> bool:
    return not _BROWSERS.isdisjoint(words(call.tool))
