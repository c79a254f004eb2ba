openapi: 3.0.3
info: { title: Billing, version: 2026-01-01 }
paths:
  /invoices/{invoice_id}:
    parameters:
      - { name: invoice_id, in: path, required: true, schema: { type: string } }
    get:
      operationId: getInvoice
      summary: Use to look an invoice up. Not for refunds.
      parameters:
        - $ref: "#/components/parameters/customer"
        - { name: x-tenant, in: header, schema: { type: string } }
        - { name: Authorization, in: header, required: true, schema: { type: string } }
        - { name: Locale, in: header, schema: { type: string } }
        - { name: lines, in: query, schema: { type: integer, default: 10 } }
        - { name: country, in: query, schema: { type: array, items: { enum: [NO, SE] } } }
        - { name: since, in: query, schema: { type: string, format: date, example: 2026-10-05 } }
      responses: { 200: { description: It } }
    put:
      operationId: refundInvoice
      summary: Use to refund. Not for questions.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Owned"
                - required: [cents]
                  properties:
                    cents: { type: integer, minimum: 0, exclusiveMinimum: true }
                    note: { type: string, nullable: true }
                    reason: { $ref: "#/components/schemas/Reason" }
  /notes:
    post:
      operationId: add note
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              allOf: [{ $ref: "#/components/schemas/Owned" }]
              properties: { text: { type: string }, meta: { type: object } }
              additionalProperties: true
  /remote:
    post:
      operationId: remote
      requestBody: { content: { application/json: { schema: { $ref: "http://127.0.0.1:1/x.json" } } } }
  /upload:
    post:
      operationId: upload
      requestBody: { content: { multipart/form-data: {} } }
components:
  parameters:
    customer: { name: customer_id, in: query, schema: { type: string } }
  schemas:
    Owned:
      type: object
      required: [id, customer_id]
      properties:
        id: { type: string, readOnly: true }
        customer_id: { type: string }
    Reason:
      type: object
      properties:
        text: { type: string }
        because: { $ref: "#/components/schemas/Reason" }
