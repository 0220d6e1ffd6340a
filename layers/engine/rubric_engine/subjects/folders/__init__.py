"""Which files of a folder belong to a subject, on a disk or in a bucket. No I/O: a `Tree` is handed in."""
