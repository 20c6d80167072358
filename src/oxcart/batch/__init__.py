"""Many tasks on one runner: from run files, from the page, on Temporal, or as an evaluation."""
