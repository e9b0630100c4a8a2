"""The cascade, which scores an answer: by asserts, else by similarity, else by a model as the judge.

`tiers` decides, from the stored `scores`, and never uses a model. `model_asserts` puts the same `questions`
among the asserts. Only `evalkit judge` imports `scoring`, which asks `judge` and `embeddings` for new scores.
"""
