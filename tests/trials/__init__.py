"""Trials against a known truth. Tests run them small, and the benchmarks at full size."""
