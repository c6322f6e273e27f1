"""The failures that a user can mend."""


class InputError(Exception):
    """Bad input or a bad setting. The message is one line that names the file or option, and the cause."""
