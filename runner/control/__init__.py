"""What can be done to a run from outside: start it, resume it, answer it, steer it and end it."""
