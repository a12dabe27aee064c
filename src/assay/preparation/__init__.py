"""Understanding and preparing a table: profiles, cleaning, cubes, and screening its rows and columns."""
