"""Ready matrices: saved ones, K×S text or .npy, and tables with one cell a row. Each is a source of cells."""
