"""The iCE40 UltraPlus family."""
