"""The page that `looprun ui` serves."""
