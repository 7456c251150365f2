"""Views, fused and calibrated into one detector per concept."""
