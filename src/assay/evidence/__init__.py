"""Splits, tests, intervals and the correction for many tests."""
