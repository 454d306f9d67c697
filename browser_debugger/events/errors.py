"""The few exceptions of our own."""

EXIT_QUIT = 3
EXIT_TIMEOUT = 124


class UsageError(ValueError):
    """Bad input from the user. The message is one line that names the cause."""


class Quit(BaseException):
    """Ends the run. Not an `Exception`, because agent loops catch those and carry on."""
