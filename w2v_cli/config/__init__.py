"""Every option and every objective, each described once, and the presets."""
