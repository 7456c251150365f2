"""Learn a detector per concept and score every shot of a video archive."""
