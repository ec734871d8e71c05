"""What networks learn within one generation: losses, optimisers and readouts."""
