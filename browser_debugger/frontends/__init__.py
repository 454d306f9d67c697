"""Ways for a person or a program to drive a stop."""
