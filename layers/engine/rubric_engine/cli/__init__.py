"""The `rubric` command: one module per subcommand."""
