"""Input formats. Each gives Parts, which split into chunks and turn a chunk into batches. Readers never talk."""
