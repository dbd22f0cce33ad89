"""Adding rows from the user's own files of tasks and expected answers, which are called a golden set."""
