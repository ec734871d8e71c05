"""Saved models: arrays and built-in types under a format version, and no private class."""

FORMAT_VERSION = 2


class PlainStateMixin:
    """Pickles an estimator in a form that later releases can open."""
