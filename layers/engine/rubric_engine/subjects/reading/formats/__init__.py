"""One reader for each way of writing a conversation."""
