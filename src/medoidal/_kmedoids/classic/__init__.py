"""The published methods: PAM, FasterPAM, the alternating heuristic, FAMES, CLARA and CLARANS."""
