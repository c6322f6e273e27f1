"""The failures that are reported in one line, with no traceback."""


class InputError(Exception):
    """Bad input or a bad setting. The message is one line that names the file or option, and the cause."""


class RunsFailedError(Exception):
    """Some runs failed or diverged. The results of all the others have been written."""
