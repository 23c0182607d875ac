"""Recipes: named ways to make a model, and the protocols that compare them."""
