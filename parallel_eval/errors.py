"""The failures and warnings that the user can act on."""


class Failure(Exception):
    """A run ended for a known cause, such as a full disk. All ranks raise the same one."""

    status = 1


class InputError(Failure, ValueError):
    """Bad usage or bad input."""

    status = 2


class InputWarning(UserWarning):
    """The inputs were scored, but may not mean what they were taken to."""


class NoRows(InputError):
    """An input is empty. Among several clusterings, that is a result and no error."""
