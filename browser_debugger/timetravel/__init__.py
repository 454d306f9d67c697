"""Recording a run, playing it back, and going live."""
