# The strong model. replies.yaml shows the command that uses both.
maker:
  - {design: 9, review: 10, hiring: 11, budget: 12}
