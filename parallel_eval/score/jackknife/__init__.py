"""Error bars and paired comparisons, from the delete-one jackknife. docs/error-bars.md defines them."""
