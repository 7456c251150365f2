"""Files in, shots and keyframes out."""
