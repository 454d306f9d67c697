"""Watching, freezing and dumping pages."""
