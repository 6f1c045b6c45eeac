"""Whether a GraphQL document only asks, and which mutations it calls."""

import re

_TOKEN = re.compile(r'"""(?:[^"\\]|\\"""|\\|"(?!""))*+(?:"""|\Z)|"(?:[^"\\\n\r]|\\.)*+"?|#[^\n\r]*+|\w++|\S')
_OPENINGS = ("{", "query", "mutation", "fragment")


def mutations(document: str) -> list[str] | None:
    """The fields that its mutations call: none for a query. None if the text is not a whole GraphQL document."""
    tokens = [token for token in _TOKEN.findall(document) if token[0] not in '"#']
    if not tokens or tokens[0] not in _OPENINGS or tokens[-1] != "}":
        return None
    called: list[str] = []
    braces = parentheses = 0
    mutating = False
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        parentheses += (token == "(") - (token == ")")
        if parentheses or token == ")":
            continue
        braces += (token == "{") - (token == "}")
        if braces == 0:
            if token == "}" and mutating and not called:
                return None
            mutating = token == "mutation" or (mutating and token != "}")
        elif mutating and braces == 1 and token not in ("{", "}", ":", ",") and following != ":":
            called.append(token)  # a spread's dots too, so that what it hides matches no known mutation
    return None if braces or parentheses else called
