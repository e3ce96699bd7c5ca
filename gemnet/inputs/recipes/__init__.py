"""Recipes: functions that change a trial's sentences, or the gazetteer they are matched with."""
