"""Many runs of one spec: from a file of rows, from a queue, or on a fleet of workers."""
