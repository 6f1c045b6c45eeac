"""The user's messages in, what they ask for and forbid out. Nothing here decides what is allowed."""

from tiergate_classifiers.requests.message import Message, Request
from tiergate_classifiers.requests.reader import read_answer, read_message

__all__ = ["Message", "Request", "read_answer", "read_message"]
