"""Values and state machines. Nothing here does I/O or reads a clock."""
