"""Ways to choose regions of a keyframe. A file here is a focus that presets can name."""
