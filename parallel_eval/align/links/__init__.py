"""Match lists: the ranks number their ids and reduce their links, and the master gets a tree to join."""
