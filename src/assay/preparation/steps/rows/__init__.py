"""The steps that choose or combine rows. They run before anything is fitted, and never inside `apply`."""
