"""The nouns, and what every layer needs: errors, threads, progress and the kernel decorator."""

__version__ = "0.1.0"
