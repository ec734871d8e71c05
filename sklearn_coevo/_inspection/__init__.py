"""What is learned about a finished network: calibration, intervals and explanations."""
