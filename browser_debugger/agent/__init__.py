"""LLM calls, tool calls and agent frames."""
