"""The maker's tools: one file for each kind, and in `table` the list that names them."""
