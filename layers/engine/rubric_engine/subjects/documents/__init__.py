"""Reading PDF, DOCX, PPTX and XLSX files. Only the process in `worker.py` imports the libraries that do it."""
