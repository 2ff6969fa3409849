"""The values that all stages pass around: columns, label codes, and the layouts of records and cells."""
