"""The exceptions, which the extension raises too."""


class Error(Exception):
    """A graph, module or argument is wrong, or this machine cannot run a module."""

    __module__ = "opweld"


class UnsupportedError(Error):
    """The graph is sound, but has an op, type or format that opweld does not cover."""

    __module__ = "opweld"


class MissingPackageError(UnsupportedError, ImportError):
    """A format is read with a package that is not installed."""
