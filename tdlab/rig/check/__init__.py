"""Is this rig ready? Each check gives findings, and each finding that fails has a remedy."""
