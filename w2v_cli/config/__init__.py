"""The options of training and the table of objectives, each described once, and the presets."""
