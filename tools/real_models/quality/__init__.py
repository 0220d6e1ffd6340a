"""`make bench-quality`: how well several judges, on one real model, agree with the people who rated public data."""
