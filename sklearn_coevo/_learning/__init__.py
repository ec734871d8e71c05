"""What networks learn within one generation: three ways to get weights and move neurons."""

from .base import Readout
from .drawn import Drawn
from .softmax import Softmax
from .solved import Solved

READOUTS: dict[str, Readout] = {"drawn": Drawn(), "solved": Solved(), "softmax": Softmax()}
