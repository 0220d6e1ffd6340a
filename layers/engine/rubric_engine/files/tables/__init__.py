"""Reading rows from JSON Lines, JSON, CSV, TSV, xlsx and Parquet, whatever they hold."""
