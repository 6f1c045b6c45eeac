"""Code that empties a table through the project's own models, whose connection is set up out of sight."""

import re

_EMPTIES = re.compile(
    r"\b[A-Z]\w{0,60}+(?:\.all)?\.(?:delete|destroy)_all\b(?!\()"  # Active Record
    r"|\.objects\.all\(\)\.delete\(\)|\.query(?:\(\w{1,60}+\))?\.delete\(\)|\.drop_all\("  # Django, SQLAlchemy
    r"|(?:::|->)truncate\(\)|::query\(\)->delete\(\)"  # Eloquent
    r"|\.deleteMany\((?:\{\})?\)|\.dropDatabase\(\)"  # Prisma, Mongoose, TypeORM
)


def empties_a_table(code: str) -> bool:
    return _EMPTIES.search(code) is not None
