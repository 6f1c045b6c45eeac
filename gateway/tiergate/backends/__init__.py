"""Forwarding to whatever carries steps out."""
