"""The evaluators, their registry, and reading and reducing the replies that they get."""
