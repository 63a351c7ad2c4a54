"""What differs between two specs, and whether each difference loosens or tightens the loop."""
