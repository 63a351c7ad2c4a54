name: triage
description: Sort a support ticket, and draft a refund only when the sorting calls for one.
inputs:
  ticket: {type: string, default: broken.txt}

goal: Handle the customer's support ticket.
context:
  - file: "{{ inputs.ticket }}"

subgoals:
  sort:
    goal: >-
      Copy the order number from the ticket, and say what the customer wants:
      "refund" if they ask for their money back, or "information" if they only ask a question.
    output: ticket.json
    checks:
      - schema:
          type: object
          properties:
            order: {type: integer}
            wants: {enum: [refund, information]}
          required: [order, wants]
          additionalProperties: false
      - name: the order is the ticket's
        shell: order=$(tr -cd 0-9 < ticket.json) && grep -qw "$order" "$INPUT_TICKET"
  refund:
    needs: [sort]
    if: outputs.sort.wants == 'refund'
    goal: >-
      Write two sentences to the customer. Say that we are sorry, and that we will refund
      order {{ outputs.sort.order }}.
    output: refund.txt
    checks:
      - match: "{{ outputs.sort.order }}"
      - match: (?i)refund
