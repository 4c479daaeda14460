"""Count cells by stage."""
