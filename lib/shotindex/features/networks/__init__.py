"""Pretrained transformers, kept as plain arrays. Running one needs the `deep` extra."""
