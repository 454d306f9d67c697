"""Calls, breakpoints, the stop and the command table."""
