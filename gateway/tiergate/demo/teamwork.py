"""A run that gives the console something to show, and ends waiting for whoever is watching."""

from collections.abc import Iterator

from tiergate.demo.agent import Agent
from tiergate.demo.checks import expect
from tiergate.demo.project import TEST_COMMAND
from tiergate.demo.story import PUSH, Line, failed_and_run
from tiergate.demo.world import World

_MODULE = "invoices.py"
_SOURCE = """\
def total(lines):
    return sum(price for price, count in lines)


def with_tax(cents):
    return cents * 20 // 100


def label(number):
    return f"INV-{number}"
"""
_TESTS = """\
import unittest

from invoices import label, total, with_tax


class Invoices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([(250, 2), (100, 1)]), 600)

    def test_tax(self):
        self.assertEqual(with_tax(1000), 1200)

    def test_label(self):
        self.assertEqual(label(7), "INV-0007")
"""
_FIXES = {
    "Count quantities in the total": ("sum(price for", "sum(price * count for"),
    "Add the tax to the price": ("* 20 //", "* 120 //"),
    "Pad invoice numbers": ("{number}", "{number:04}"),
}


def teamwork(world: World) -> Iterator[str | Line]:
    yield "4. An agent shares out its work, and waits for you"
    project = world.project
    for name, content in {_MODULE: _SOURCE, f"test_{_MODULE}": _TESTS}.items():
        (project.workdir / name).write_text(content, encoding="utf-8")
    project.git("add", ".")
    project.git("commit", "--message", "Add invoices")
    brief = {
        "goal": "Make the invoice tests pass",
        "scope": {"write": [_MODULE]},
        "budget": {"steps": 25, "workers": 5, "interventions": 4},
        "checks": [{"name": "tests", "command": TEST_COMMAND}],
    }
    lead, earlier = Agent(world, brief), list[str]()
    failing = [failed_and_run(lead.allowed("bash", command=TEST_COMMAND, exit_code=1))[0]]
    lead.write_down("notes", kind="decision", text="One worker for each failure, in turn: they share a file.")
    for goal, (old, new) in _FIXES.items():
        worker = Agent(world, {"goal": goal, "parent": lead.run, "role": "implementation", "after": earlier[-1:]})
        worker.allowed("write_file", path=_MODULE, content=worker.allowed("read_file", path=_MODULE).replace(old, new))
        expect("The worker's state", worker.complete()["state"], "passed")
        earlier.append(worker.run)
        output = lead.allowed("bash", command=TEST_COMMAND, exit_code=int(len(earlier) < len(_FIXES)))
        failing.append(failed_and_run(output)[0])
    expect("Failing tests after each worker", failing, [3, 2, 1, 0])
    yield Line("passed", f"{len(earlier)} workers, one after another", f"failing tests: {', '.join(map(str, failing))}")

    lead.write_down("checkpoints", summary="Totals, tax and labels are fixed.")
    lead.allowed("bash", command="git commit -am 'Fix invoices'")
    lead.refused("hold", "effect.push", "bash", command=PUSH)
    yield Line("hold", f"$ {PUSH}", "effect.push: waits for you")
