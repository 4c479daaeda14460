"""Labels, outlines and masks, from other programs and for them."""
