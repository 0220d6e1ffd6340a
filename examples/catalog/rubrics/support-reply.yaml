Name: Support reply
PassThreshold: 0.7
NotApplicablePolicy: NotAllowed
Scales:
  Tone: {Levels: {Rude: 0, Polite: 1}}
Criteria:
  - Key: tone
    Description: Is the reply polite or rude?
    Scale: Tone
    Weight: 2
    Gate: 1
  - Key: apology
    Description: The reply says sorry.
  - Key: deadline
    Description: Names a number of days.
    Rule: {Pattern: '\d+ days'}
