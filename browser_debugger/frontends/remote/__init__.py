"""The far side of the server: a run that dials out to it, and a client of it."""
