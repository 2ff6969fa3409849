"""Works out a table's separator, header and columns from its first rows."""
