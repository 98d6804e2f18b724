"""The one error that is shown to users as a message instead of a traceback."""


class UserError(Exception):
    """Something that the user can mend. The message names the cause."""


class LaterFormat(UserError):
    """A later fanetd can still read the file, so it must be neither used nor replaced."""
