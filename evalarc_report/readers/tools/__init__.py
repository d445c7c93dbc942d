"""One reader for each evaluation tool's own result files, and what those readers share."""
