"""The commands. Only this package prints; each command defers its heavy imports, so that help is instant."""
