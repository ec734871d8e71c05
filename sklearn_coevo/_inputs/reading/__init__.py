"""From whatever the user passes to float matrices, vectors and splits."""
