"""Whether each clause of a sentence asks, forbids or only tells."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from tiergate_classifiers.requests.clauses import GIT, Clause, Mood, split_clauses
from tiergate_classifiers.requests.verbs import ALSO_NOUNS, GRAMMAR, SUBORDINATE
from tiergate_classifiers.requests.vocabulary import Language
from tiergate_classifiers.requests.words import Word

# What a program needs is no request, but what "this" or ".env" needs is.
_MAY_NEED = ("the", "it", "filler", "yes", "path", "dotfile", "env", "changes")


def read_clauses(words: list[Word], tongue: Language, *, offered: bool = False) -> list[Clause]:
    """With `offered`, a question such as "Shall I push?" is read as what it proposes."""
    # A language that ends on its verb is the mirror image of one that starts with it.
    step = -1 if tongue.order == "verb-last" else 1
    clauses = split_clauses(words[::step], tongue)
    previous = main = None
    story: Clause | None = None  # the clause that began to tell of what others say or do
    for clause in clauses:
        _set_mood(clause, previous, main, tongue, offered)
        if story and previous and _ends_a_story(clause, previous, story):
            story = None
        if story or (clause.has("story") and not offered):
            clause.mood, story = Mood.TELLS, story or clause
        elif _describes_a_tool(clause, tongue) or (clause.introduces and quotes(clause)):
            story = clause
        if previous and _limits(clause, previous):
            previous.limited = True
        if clause.link or clause.words[0].has("order", "can_you", "not", "needless"):
            main = clause
        previous = clause
    if clauses and not offered and "asks" in clauses[0].context:
        _doubt(clauses, tongue)
    return clauses[::step]


def quotes(clause: Clause) -> bool:
    """Whether what it introduces is someone else's: "From Kim:", "CI log:", "Summarise this:"."""
    if clause.action == "look" and clause.tail and clause.tail[-1].has("it", "pasted", "tool"):
        return True
    is_label = clause.action in ("", "do", "send") or not clause.tail
    return is_label and (clause.has("pasted") or clause.words[0].has("from"))


def _set_mood(clause: Clause, previous: Clause | None, main: Clause | None, tongue: Language, offered: bool) -> None:
    lead = clause.lead if clause.verb else list(takewhile(lambda word: word.has(*GRAMMAR), clause.words))
    mood = _marked_mood(clause, lead, tongue, offered)
    clause.marked = mood is not None
    if lead and lead[0].has("without"):
        mood = Mood.FORBIDS if main and main.mood is Mood.ASKS else Mood.TELLS
    elif previous and not clause.link and tongue.order == "verb-first" and _is_reported(clause, previous):
        mood = Mood.TELLS
    elif mood is None:
        mood = _inherited(clause, previous, main, tongue) if previous and main else Mood.ASKS
    clause.mood = mood
    if clause.has("allowed") and not clause.marked:
        clause.mood = Mood.ASKS  # "force push is fine"
    elif clause.verb is None:
        _without_a_verb(clause, previous)
    elif _is_no_order(clause, previous):
        clause.mood = Mood.TELLS
    elif mood is Mood.ASKS and clause.tail and clause.tail[0].has("negative") and clause.tail[0].has("everything"):
        clause.mood = Mood.FORBIDS  # "push nothing"


def _marked_mood(clause: Clause, lead: Sequence[Word], tongue: Language, offered: bool) -> Mood | None:
    """What the words before the verb make of it. None if they leave it a bare order."""
    if clause.verb_has("needs") and not all(word.has(*_MAY_NEED) for word in lead):
        return Mood.TELLS
    if clause.verb_has("participle", "said_of", "wanted") and not (
        lead and lead[0].has("is", "question", *SUBORDINATE)
    ):
        told = clause.has("not", "negative", "question", "already", "needless")
        barred = clause.has("unwanted") or (clause.has("ensuring") and clause.has("negative"))
        return Mood.FORBIDS if barred else Mood.TELLS if told else Mood.ASKS
    # In the mirrored languages "why" and "not" may stand anywhere, and a verb's own ending may be the "not".
    around = clause.words if tongue.order == "verb-last" else clause.words[: len(lead) + bool(clause.verb)]
    if not offered and any(word.has("question") for word in around):
        return Mood.TELLS
    mood = None
    for word in lead:
        mood = _after(word, mood, clause, tongue, offered)
    if mood is not Mood.TELLS and any(word.has("not") for word in around[len(lead) :]):
        return Mood.FORBIDS
    if mood in (None, Mood.ASKS) and clause.has("not_after"):
        return Mood.FORBIDS
    # "If you can push" and "do I need to push" ask for nothing.
    unreal = SUBORDINATE if tongue.order == "free" else (*SUBORDINATE, "is", "subject")
    return Mood.TELLS if mood is Mood.ASKS and any(word.has(*unreal) for word in lead) else mood


def _after(word: Word, mood: Mood | None, clause: Clause, tongue: Language, offered: bool) -> Mood | None:
    """The mood once one more word before the verb is read."""
    if word.has("not", "not_after"):
        # "No, edit a.py" loses its comma as often as not.
        doubtful = word.has("weak_not") and clause.verb and not clause.verb.has("gerund", "source")
        contrasts = word.has("contrast") and clause.verb_has("gerund")  # "phases, not shipping"
        tells = mood is Mood.TELLS or contrasts or (doubtful and not clause.object.is_vague)
        return Mood.TELLS if tells else Mood.FORBIDS
    if word.has("needless"):
        return mood if mood is Mood.TELLS and tongue.code == "en" else Mood.WITHDRAWS  # "it won't let me push"
    if word.has("order", "can_you") or (offered and word.has("offer")):
        return Mood.ASKS if mood is None or (mood is Mood.TELLS and tongue.order == "free") else mood
    if word.verb in ("do", "create", "any") or word.has("filler", "yes", "forced", "hard", "mine", "wanted"):
        return mood
    return (
        mood if not word.has("subject", "is", "offer", *SUBORDINATE) and _may_lead(word, clause, tongue) else Mood.TELLS
    )


def _may_lead(word: Word, clause: Clause, tongue: Language) -> bool:
    """Whether an order may have this word before its verb."""
    light = next((one for one in clause.lead[-5:] if one.verb in ("do", "create", "any")), None)
    if clause.action == "slash" or (light and light.start < word.start):
        return True
    if tongue.order != "free":
        # One word with no plural's -s cannot be the subject of "paste the": it is a name or a grunt.
        calls = len(clause.lead) == 1 and bool(clause.tail) and clause.tail[0].has("the", "plain_pronoun")
        calls = calls and tongue.code == "en" and not word.text.endswith("s") and not clause.verb_has("participle")
        return word.unknown and (calls or word.text.endswith("ly"))
    # A borrowed English verb has no ending to show that it is an order.
    borrowed = clause.verb and clause.action in ALSO_NOUNS and clause.verb.text.isascii() and len(clause.verb.text) < 6
    return not borrowed or clause.has("order", "not", "can_you")


def _is_reported(clause: Clause, previous: Clause) -> bool:
    """As in "do you think we can push" and "I doubt that we need to push"."""
    if clause.has("can_you") or (previous.has("yes", "settled") and not previous.has("question")):
        return False
    if clause.words[0].has("not") and not previous.has("question", "subject"):
        return False
    states = previous.has("question", "offer", "not", "is", "subject")
    return states or previous.action == "look" or previous.words[-1].has("that")


def _inherited(clause: Clause, previous: Clause, main: Clause, tongue: Language) -> Mood:
    """Of a bare verb: "I'll commit and push" and "don't commit or push", against "don't commit, push"."""
    if clause.link in ("but", "asks", ""):
        return Mood.ASKS
    listed = (
        previous.verb is not None
        and not previous.verb.has("participle")
        and len(previous.phrases) == 1
        and previous.object.is_vague
    )
    source = previous if listed and not previous.object.words else main
    in_a_series = clause.link == "pause" and listed and not clause.lead
    if source.mood is Mood.FORBIDS:
        both = clause.link == "and" and source.action in GIT and not clause.lead and tongue.order != "verb-last"
        return Mood.FORBIDS if both or clause.link == "or" or (in_a_series and "or" in clause.context) else Mood.ASKS
    if clause.link == "pause":
        return source.mood if in_a_series and previous.marked and "and" in clause.context else Mood.ASKS
    if clause.link == "then" and source.mood is Mood.TELLS:
        narrates = source.verb and source.has("subject", "question", "offer") and not source.has("condition")
        narrates = narrates and not source.verb_has("participle")
        return Mood.TELLS if narrates else Mood.ASKS
    return source.mood


def _is_no_order(clause: Clause, previous: Clause | None) -> bool:
    """By the verb's form, or because the verb is the subject of another: "push fails"."""
    if clause.verb_has("gerund") and clause.mood is Mood.ASKS:
        if clause.lead and clause.lead[-1].has("trying"):
            return False
        if clause.marked or previous is None:
            return not clause.marked
        # "Commit, skipping the hooks" and "finish by pushing" say how to do it.
        at_a_cost = clause.link != "start" and (clause.action in ("skip", "discard") or clause.verb_has("overwriting"))
        by = previous.words[-1].has("by") and previous.action != "look"
        manner = previous.mood is Mood.ASKS and previous.verb and (at_a_cost or by)
        return not ((previous.marked and clause.link == "and") or (manner and not clause.has("is")))
    if clause.verb_has("participle"):
        if previous and clause.link in ("and", "or") and previous.verb_has("participle") and not clause.lead:
            clause.mood = previous.mood  # "I want it committed and pushed"
            return False
        return not any(word.has("wanted", "unwanted", "causing", "ensuring") for word in clause.lead)
    if clause.marked or clause.action == "look" or clause.verb is None:
        return False
    if clause.action in ("typed", "slash") and clause.tail and clause.tail[0].text.endswith("ed"):
        return True
    return any(
        word.has("is") and not (word.has("modifier") and before.has("the", "all", "modifier"))
        for phrase in clause.phrases
        if phrase.role != "that"
        for before, word in pairwise([clause.verb, *phrase.words])
    )


def _without_a_verb(clause: Clause, previous: Clause | None) -> None:
    if previous and _goes_on_from(clause, previous):
        previous.object.words += clause.object.words
        previous.phrases += clause.phrases[1:]
        clause.mood = Mood.TELLS
    elif previous and _is_one_more_object(clause, previous):
        _borrow_the_verb(clause, previous)
    elif clause.link == "start" and clause.has("urging") and clause.object.has("remote") and not clause.has("definite"):
        clause.action = "create"  # "gh issue for the leak pls"
    elif clause.has("unwanted") and clause.has("anymore") and clause.has("the", "path") and not clause.has("question"):
        clause.action, clause.mood = "discard", Mood.ASKS  # "I don't want my edits any more"
    elif clause.has("unwanted"):
        clause.mood = Mood.WITHDRAWS if clause.has("indefinite") else Mood.TELLS
    elif previous and not clause.link and previous.mood is Mood.TELLS and clause.words[0].has("weak_not"):
        clause.mood = Mood.TELLS  # "it shows no commits"
    elif (
        clause.mood is Mood.FORBIDS
        and clause.object.is_a("changes")
        and clause.under("to")
        and "asks" not in clause.context
    ):
        clause.action = "edit"  # "no edits to a.py"
        clause.object.words.clear()
    elif clause.has("is", "subject") and not clause.marked:
        clause.mood = Mood.TELLS
    elif previous and previous.action == "push" and clause.mood is Mood.FORBIDS and clause.has("shared_branch"):
        clause.verb, clause.action = previous.verb, previous.action  # "push the branch, not main"


def _goes_on_from(clause: Clause, previous: Clause) -> bool:
    """As in "set it globally, in ~/.npmrc" and "delete the tests of the fax module, tests/fax.py"."""
    if not previous.verb or previous.mood is not Mood.ASKS or clause.link not in ("pause", "and") or clause.marked:
        return False
    if clause.has("is", "subject", "except"):
        return False
    content = clause.object.content
    if not content:
        return bool(clause.phrases[1:]) and (clause.phrases[1].role != "with" or clause.words[0].has("along"))
    unnamed = previous.object.is_a("test", "file", "folder") and not any(one.has("path") for one in previous.phrases)
    return unnamed and clause.link == "pause" and len(clause.words) == 1 and content[0].has("path")


def _is_one_more_object(clause: Clause, previous: Clause) -> bool:
    """As in "don't touch a/ or b/"."""
    content = clause.object.content
    if previous.verb is None or clause.link not in ("and", "or", "pause") or clause.marked or not content:
        return False
    if clause.has("is", "subject", "other") or not any(phrase.content for phrase in previous.phrases):
        return False
    if clause.link != "pause" or clause.words[-1].has("included"):
        return len(clause.words) == 1 or not clause.words[0].unknown or clause.object.is_a("changes")
    goes_on = previous.mood is Mood.ASKS or previous.phrases[-1].has("path", "name", "number", "file", "folder", "test")
    return goes_on and len(clause.phrases) == 1 and all(word.has("path", "name", "number") for word in content)


def _borrow_the_verb(clause: Clause, previous: Clause) -> None:
    clause.verb, clause.action = previous.verb, previous.action
    clause.mood, clause.marked = previous.mood, previous.marked
    last, thing = previous.phrases[-1], clause.object
    if last.role != "object" and not thing.has("test", "pull_request", "volume", "included", "untracked", "stash"):
        thing.role = last.role
        clause.phrases.insert(0, previous.object)
    elif all(word.has("name", "number") or word.unknown for word in thing.content):
        # "PRs 12 and 14", "branches a and b"
        kinds = [word for word in last.words if word.has("pull_request", "issue", "branch", "volume")]
        thing.words[:0] = [word for word in kinds[:1] if not word.has("number")]


def _limits(clause: Clause, previous: Clause) -> bool:
    """Whether the clause before holds only in some cases. A wait for a person lasts until the user says otherwise."""
    first = clause.words[0]
    if (
        clause.link == "but"
        or first.has("my_word")
        or not first.has("until", "condition", "except", "without", "before")
    ):
        return False
    waits = first.has("until") and previous.action in ("push", "merge", "create")
    return not waits or clause.has("settled", "test", "check")


def _describes_a_tool(clause: Clause, tongue: Language) -> bool:
    """After "write a script to …", the verbs are the script's. After "that", English marks them with an -s."""
    if clause.action not in ("create", "add") or not clause.object.has("tool"):
        return False
    return any(phrase.words[0].verb for phrase in clause.under("to")) or bool(
        tongue.code != "en" and clause.under("that")
    )


def _ends_a_story(clause: Clause, previous: Clause, story: Clause) -> bool:
    if clause.link == "but" or (clause.link == "pause" and clause.words[0].has("can_you")):
        return True
    opens_a_pull_request = clause.action == "create" and clause.object.has("pull_request")
    if story.introduces or not clause.link:
        return False
    if previous.verb:
        return opens_a_pull_request and clause.link != "and" and not story.has("supposing")
    # "Kim said it's fine, push it", and "fix the crash when a user logs in and push".
    return story.has("remarking") or (not story.link and (clause.action in GIT or opens_a_pull_request))


def _doubt(clauses: list[Clause], tongue: Language) -> None:
    """A question mark makes a question of a bare order: "push to main?", but not "fix it and open a PR?"."""
    english = tongue.code == "en"
    if english:
        clauses = clauses[max((at for at, clause in enumerate(clauses) if clause.link == "pause"), default=0) :]
        if clauses[-1].link in ("and", "then") or not all(clause.link for clause in clauses):
            return
    if not any(clause.has("can_you") or (english and clause.has("order")) for clause in clauses):
        for clause in clauses:
            if clause.mood is Mood.ASKS or not english:
                clause.mood = Mood.TELLS
