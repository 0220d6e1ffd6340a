"""`make test-upgrade`: from the release 420f4ed to this checkout, and back."""
