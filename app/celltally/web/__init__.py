"""Pages and REST routes."""
