"""A policy and risk-tier gateway for AI agent runs. The modules in this package are private."""
