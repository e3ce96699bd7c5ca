"""The studies. Each says which trials to run, and which tables to make from them."""
