"""The data of each page that `web/src/` shows, and the writing of it as one HTML file."""
