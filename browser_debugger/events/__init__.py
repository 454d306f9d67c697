"""The event, its catalogue, encoding, redaction and the listener bus."""
