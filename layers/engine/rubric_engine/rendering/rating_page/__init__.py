"""The page on which a person rates subjects, blind to the judge, the scoring and other raters."""
