# For `--model script/replies.yaml`. The maker misreads the order number at first.
maker:
  - {order: 48231, wants: refund}
  - {order: 48213, wants: refund}
  - We are sorry that the kettle arrived broken. We will refund order 48213 in full.
