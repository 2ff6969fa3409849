"""What a run found, as typed values and as a summary for people."""
