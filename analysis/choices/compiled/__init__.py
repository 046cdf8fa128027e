"""Running a model as machine code, compiled for the shape of a task."""
