"""What changes a model's answers after the fit: probabilities, totals, intervals and trends."""
