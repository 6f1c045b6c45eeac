"""The OpenAI and Anthropic APIs, translated to the one path. Start at `exchange.py`."""
