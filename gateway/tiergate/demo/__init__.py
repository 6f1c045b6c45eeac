"""A gateway, a small real runner and two scripted runs, all in a temporary folder."""
