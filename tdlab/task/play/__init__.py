"""Playing a task on any rig."""
