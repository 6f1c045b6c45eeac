"""Mends a slip of the keyboard in a word that the vocabulary lacks."""

from functools import cache

from tiergate_classifiers.requests.vocabulary import Language, language

_SHORTEST, _LONGEST = 4, 14
_INFLECTIONS = "sdry"


def mend(token: str, tongue: Language) -> str:
    """The known word that was meant, or else the token."""
    if not (_SHORTEST <= len(token) <= _LONGEST and token.isalpha()) or token in tongue.unmended:
        return token
    # Swapped letters seldom make another real word, so any long verb is mended of that.
    for at in range(len(token) - 1):
        swapped = token[:at] + token[at + 1] + token[at] + token[at + 2 :]
        if swapped in tongue.mended or (len(token) > 5 and swapped in tongue.entries and tongue.entries[swapped].verb):
            return swapped
    # A stray letter in front. Before the other words it may make a real one, such as "preview" or "emerge".
    if token[1:] in ("push", "commit"):
        return token[1:]
    near = _near(tongue.code)
    for key in ((token, -1), *((token[:at] + token[at + 1 :], at) for at in range(1, len(token)))):
        if (meant := near.get(key)) and not (token[:-1] == meant and token[-1] in _INFLECTIONS):
            return meant
    return token


@cache
def _near(code: str) -> dict[tuple[str, int], str]:
    """Each mended word, by what is left of its misspelling once the letter at an index is dropped (-1: none).

    The first letter is taken to be right.
    """
    near = {}
    for word in sorted(language(code).mended):
        for at in range(1, len(word) + 1):
            near[word, at] = word
            if at < len(word):
                near[word[:at] + word[at + 1 :], at] = near[word[:at] + word[at + 1 :], -1] = word
    return near
