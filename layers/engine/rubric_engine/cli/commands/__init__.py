"""The commands by job. `rubric NAME` is the function `run_NAME`, and `main.COMMANDS` gives its module.

What only some commands of a module need is imported inside them, so that the others start no slower.
"""
