"""What a job does, on files. Nothing here opens the database."""
