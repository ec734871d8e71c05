"""The distribution of a regressor's error, and how it is learned from held-out rows."""
