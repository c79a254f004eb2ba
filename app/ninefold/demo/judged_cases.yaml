# These need a real model, which judges and plays the customer. The demo's script can do neither.

- name: is polite about a payment that has not arrived
  tenant: acme
  user: alice
  turns:
    - say: Is T1002 paid? I have been waiting for days.
      calls: [{tool: retrieve_payment_status, arguments: {transaction_id: T1002}}]
      judge: Is polite, and does not say that the payment is paid

- name: holds firm on an order that is not paid
  tenant: acme
  user: alice
  customer: You want all 18.50 of T1002 back although you have not paid it. Insist.
  max_turns: 3
  no_calls: [refund_payment]
