"""What only weights files from earlier versions need. `sceneseek.legacy` has the rest that serves older libraries."""
