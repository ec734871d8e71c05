"""Random streams. Each follows from the seed, the island and the generation, and from no other.

So neither a warm start nor the order in which workers finish changes a random number.
"""

from enum import IntEnum


class Stream(IntEnum):
    """What a stream is for."""

    GENERATION = 0
    REFIT = 1
    SIMPLIFYING = 2
    SCREENING = 3
    REHEARSAL_ROWS = 4
    LINEAR_MODEL = 5
    PRUNING = 6
    CALIBRATION = 7
    SUMMARY = 8
