"""Every path and array in the data folder."""
