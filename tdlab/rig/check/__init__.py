"""Is this rig ready? Each check gives verdicts, and each verdict that fails has a remedy."""
