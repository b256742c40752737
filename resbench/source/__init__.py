"""A study's files and their YAML, with the line of every value."""
