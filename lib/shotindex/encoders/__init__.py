"""Ways to describe a region of a keyframe. A file here is an encoder that presets can name."""
