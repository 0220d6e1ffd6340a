"""Which of two answers is better: asking in both orders, and adding up the choices."""
