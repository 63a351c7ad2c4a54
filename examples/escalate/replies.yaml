# The cheap model, which never finds the answer. To run the example with no key:
#   looprun spec.yaml --model script/replies.yaml --set handoff.0.model=script/strong-replies.yaml
maker:
  - {budget: 9, design: 10, hiring: 11, review: 12}
  - {hiring: 9, design: 10, review: 11, budget: 12}
