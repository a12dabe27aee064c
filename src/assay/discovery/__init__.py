"""Picks the miners for a source, confirms what they propose and selects the short list."""
