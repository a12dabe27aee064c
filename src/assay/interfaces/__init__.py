"""Ways to drive the verbs, each derived from their signatures."""
