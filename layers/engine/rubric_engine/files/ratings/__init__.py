"""Reading people's ratings, from tables and from the files that the rating page saves."""
