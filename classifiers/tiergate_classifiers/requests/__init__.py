"""The user's messages in, what they ask for and forbid out. Nothing here decides what is allowed."""
