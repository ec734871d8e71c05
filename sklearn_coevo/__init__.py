"""Co-evolved radial basis function networks as scikit-learn estimators."""
