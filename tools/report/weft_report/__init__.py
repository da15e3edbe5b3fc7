"""weft-report: draws a job from its trace."""
