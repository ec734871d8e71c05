"""The format of saved models, and the conversions of older formats."""
