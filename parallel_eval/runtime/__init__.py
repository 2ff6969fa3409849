"""What a run has to work with: its ranks, its memory budget and its clock."""
