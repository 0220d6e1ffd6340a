"""`make bench`. Each part prints its figures beside its target; `make bench ONLY=name` runs one."""
