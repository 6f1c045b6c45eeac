"""Searches code in other languages for the files, hosts and commands that it spells out."""
