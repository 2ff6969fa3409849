"""Results as text, tables and a page."""
