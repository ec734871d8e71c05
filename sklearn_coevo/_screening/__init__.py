"""How `SurrogateFitness` stands in for the evaluation of every network. Start at `screen.py`."""
