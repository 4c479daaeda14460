"""The job loop and what each kind of job does."""
