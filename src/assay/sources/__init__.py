"""Readers: from a path, a sample or an object in memory to a Table or Baskets."""
