"""Views of a Result: terminal, notebook, HTML and files."""
