"""Use cases. The API and the command line are thin callers of these."""
