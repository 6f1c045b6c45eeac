"""Work and local data that a call would lose, and what a run has shown of whose they are."""
