"""The life of a session of any task: enrolling, launching, resuming, restoring, concluding."""
