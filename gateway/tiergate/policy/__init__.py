"""Turns facts into the policy's input, and asks the policy engines."""
