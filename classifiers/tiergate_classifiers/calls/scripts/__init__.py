"""Scripts and tasks: judged as their text where that is known, and else by their name. See docs/scripts.md."""
