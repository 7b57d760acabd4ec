"""Cells as people type them: numbers, dates, durations and lists."""
