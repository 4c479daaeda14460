"""Chou and Shapiro's hierarchical multiple classifier. `classifier` puts the parts together."""
