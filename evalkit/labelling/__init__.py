"""`evalkit label`: finds the results that have no label, and gets grades from people and from a model."""
