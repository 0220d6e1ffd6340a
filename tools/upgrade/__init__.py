"""`make test-upgrade`: from the latest release to this checkout."""
