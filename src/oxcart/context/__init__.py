"""From a run's events to what the model is shown."""
