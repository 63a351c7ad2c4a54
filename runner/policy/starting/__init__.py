"""What `looprun init` writes: a template, fitted to the project."""
