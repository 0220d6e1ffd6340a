Name: Support reply
Instructions: The text is a support agent's reply to a customer who wants a refund.
PassThreshold: 0.7
NotApplicablePolicy: NotAllowed
Scales:
  YesNo: {Levels: {No: 0, Yes: 1}}
Criteria:
  - Key: polite
    Description: Is the reply polite and friendly?
    Scale: YesNo
  - Key: refund
    Description: Does the reply offer a refund?
    Scale: YesNo
    Weight: 2
  - Key: apology
    Description: Does the reply say sorry?
    Scale: YesNo
