"""Recipes, and the state that turns facts about a page into semantic events."""
