"""The scores of two covers, whose objects may have several labels."""
