description: Turn a document into JSON that a schema and a script accept.

inputs:  # For another document: -i document=other.txt
  document: {type: string, default: invoice.txt}

goal: Extract the invoice in {{ inputs.document }} as JSON.
constraints:
  - Copy each value as the document has it. Never invent one.
context:
  - file: "{{ inputs.document }}"
output: invoice.json  # The maker's reply is written here.

checks:
  - schema:
      type: object
      additionalProperties: false
      required: [number, amounts, total]
      properties:
        number: {type: string}
        amounts: {type: array, items: {type: number}, description: The amount of each line.}
        total: {type: number}
  # A schema checks only the shape. This checks the values against the document.
  - shell: python3 check_invoice.py invoice.json "$INPUT_DOCUMENT"

budget: {steps: 4}
