"""Learning from people's ratings on one half of them, and testing it on the other. No I/O: a judge is handed in."""
