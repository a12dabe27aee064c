"""Items that go together by more than chance, and by more than a season, a shop or a few customers explain."""
