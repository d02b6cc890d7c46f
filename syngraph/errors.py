"""The errors a user can act on. Each message names the place, the cause and the remedy."""


class SyngraphError(Exception):
    """The base of every error that syngraph raises on purpose."""


class InputError(SyngraphError, ValueError):
    """A file, folder, option or argument cannot be used as it is."""


class DownloadError(SyngraphError):
    """A parser, an encoder or a set of vectors could not be fetched."""


class TrainingError(SyngraphError):
    """Training could not go on."""
