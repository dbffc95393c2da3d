"""Searching the settings that suit a corpus."""
