"""Recipes: what a trial trains on, and which gazetteer each split is matched with."""
