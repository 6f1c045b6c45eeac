"""Defaults that the command line shows in its help, apart from the settings, which are slow to import."""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8470
DEFAULT_AGENT = "agent"  # whose settings apply where a call is judged with no key
