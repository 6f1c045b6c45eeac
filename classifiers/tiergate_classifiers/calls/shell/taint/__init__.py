"""Follows the values of env files and tokens through a command line, to tell using them from showing them."""
