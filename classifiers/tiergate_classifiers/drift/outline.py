"""What a text holds, which may be a whole file or a piece of one."""

from tiergate_classifiers.drift.files import RUNNERS, Language
from tiergate_classifiers.drift.items import Item
from tiergate_classifiers.drift.proofs import proof_items
from tiergate_classifiers.drift.runners import runner_items
from tiergate_classifiers.drift.suites import suite_items


def outline(text: str, language: Language) -> list[Item]:
    if language in RUNNERS:
        return runner_items(text, language)
    return proof_items(text, language) if language in ("lean", "coq") else suite_items(text, language)
