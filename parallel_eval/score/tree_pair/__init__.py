"""One tree against another. docs/two-trees.md defines the scores."""
