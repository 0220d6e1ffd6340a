"""The page that `agreement --out` writes."""
