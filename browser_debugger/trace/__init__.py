"""Trace files and their side files."""
