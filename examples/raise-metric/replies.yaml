# For `--model script/replies.yaml`. Accuracy goes from 0.3 to 0.7, falls to 0.6, and ends at 1.
maker:
  - tool: write
    args:
      path: rules.txt
      content: |
        billing: invoice
        access: password
        shipping: parcel
  - Added rules for access and shipping.
  - tool: edit
    args: {path: rules.txt, old: "billing: invoice", new: "billing: my\nbilling: invoice"}
  - Billing tickets often say "my", so that is now a rule.
  - tool: edit
    args: {path: rules.txt, old: "access: password", new: "billing: refund\naccess: locked\naccess: password"}
  - Added two narrow words instead.
