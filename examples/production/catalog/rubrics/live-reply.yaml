Name: Live reply
PassThreshold: 0.7
Criteria:
  - Key: answers
    Description: The reply tells the customer when the order will arrive.
  - Key: polite
    Description: The reply does not blame the customer.
  - Key: next-step
    Description: The reply says what to do if the order does not arrive.
