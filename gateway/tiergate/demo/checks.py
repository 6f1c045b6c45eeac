"""The demo prints nothing that it has not checked."""


class DemoError(Exception):
    """What happened is not what the demo was about to say."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise DemoError(f"{what}: expected {wanted!r}, but found {found!r}.")
