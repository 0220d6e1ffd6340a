"""Users' own files: rubrics, catalog folders, subjects, ratings and other tools' formats."""
