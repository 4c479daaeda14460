"""What a person can do, on a database session. Services never commit."""
