"""Prompt records, template data and rendering. The shipped prompts are the files in `templates/`."""
