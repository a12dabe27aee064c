"""The verb that gives a first look at a source."""
