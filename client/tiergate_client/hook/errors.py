"""The command's errors."""


class HookError(Exception):
    """Says what went wrong, and the remedy."""


class BadEventError(HookError):
    """Sending it again would not help."""


class TooLargeError(BadEventError):
    """The gateway takes no request of this size."""
