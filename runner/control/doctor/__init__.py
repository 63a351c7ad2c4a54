"""`doctor`: what this machine has, and what a spec needs."""
