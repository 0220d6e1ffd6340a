"""What the probes of a judge came to."""
