"""Every error that a user can meet. A denial is not one of them: it is a decision."""

from typing import ClassVar, Literal

Damage = Literal["edited", "missing", "reordered", "truncated", "rebuilt", "rolled back", "wrong key", "forged row"]


class TiergateError(Exception):
    """Says what went wrong and, where there is one, the next step."""

    code: ClassVar[str]

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())


class MalformedError(TiergateError):
    code = "malformed"


class InvalidError(TiergateError):
    code = "invalid"


class TooLargeError(TiergateError):
    code = "too-large"


class UnauthenticatedError(TiergateError):
    code = "unauthenticated"


class ForbiddenError(TiergateError):
    code = "forbidden"


class NotFoundError(TiergateError):
    code = "not-found"


class ConflictError(TiergateError):
    code = "conflict"


class TooManyError(TiergateError):
    code = "too-many"


class BusyError(TiergateError):
    code = "busy"


class TurnedAwayError(Exception):
    """Nothing was done, and the request may come again. No TiergateError, so that it passes each front's handler."""

    def __init__(self, error: TooManyError | BusyError, seconds: int = 1) -> None:
        self.error, self.seconds = error, seconds


class ProviderError(TiergateError):
    """The identity provider cannot be asked, so nobody is taken on its word."""

    code = "provider"


class SetupError(TiergateError):
    """The configuration, the data folder or the port cannot be used."""

    code = "setup"


class DamagedLogError(TiergateError):
    """`seq` is the first record that is known to be bad."""

    code = "damaged-log"

    def __init__(self, cause: str, remedy: str = "", *, kind: Damage = "edited", seq: int | None = None) -> None:
        super().__init__(cause, remedy)
        self.kind, self.seq = kind, seq


class UnavailableError(TiergateError):
    """A part that a decision needs gave no answer. On a decision's path this becomes a denial under `rule`."""

    code = "unavailable"
    rule: ClassVar[str]

    @property
    def public(self) -> str:
        """What callers of the API are told."""
        return str(self)


class ClassifierError(UnavailableError):
    rule = "system.classifier"


class UnreadableError(ClassifierError):
    """A model produced a call that cannot be judged."""

    rule = "system.unreadable"


class PolicyError(UnavailableError):
    rule = "system.policy"


class StoreError(UnavailableError):
    rule = "system.store"

    @property
    def public(self) -> str:
        # The driver's own words can name the database and its host.
        return "The store failed, or did not answer in time."


_HTTP_STATUSES = {
    MalformedError: 400,
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InvalidError: 422,
    TooManyError: 429,
}


def http_status(error: TiergateError) -> int:
    """For the API, the console and the fronts alike."""
    return _HTTP_STATUSES.get(type(error), 503)
