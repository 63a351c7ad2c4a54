"""What the maker is shown: a header, an account of earlier steps, and this step's turns."""
