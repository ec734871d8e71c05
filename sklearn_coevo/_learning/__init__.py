"""What networks learn within one generation."""
