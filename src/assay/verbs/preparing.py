"""The verb that cleans and reshapes a table."""
