"""Reading and writing tables, images and saved models."""
