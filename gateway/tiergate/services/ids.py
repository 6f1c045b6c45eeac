"""Ids that sort by time, so that lists page by id and indexes grow at one end."""

import os
import re
import time

_ID = re.compile(r"[a-z]{3,5}_[0-9a-f]{24}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1000:013x}{os.urandom(6).hex()[:11]}"


def is_id(text: str, prefix: str = "") -> bool:
    return _ID.fullmatch(text) is not None and text.startswith(prefix)
