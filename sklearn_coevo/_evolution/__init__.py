"""The two populations, their breeding and the step from one generation to the next."""
