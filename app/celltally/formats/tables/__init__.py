"""Rows and numbers out of any table file, and CSV and Parquet written."""
