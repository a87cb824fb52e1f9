"""The few shapes that evidence takes. Scores, reasons, plots and exports read nothing else."""
