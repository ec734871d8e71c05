"""What only reads a fitted model: contributions, importances and text."""
