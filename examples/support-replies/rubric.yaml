Name: Courteous reply
PassThreshold: 0.6
Scales:
  Tone: {Levels: {Rude: 0, Polite: 1}}
Criteria:
  - {Key: tone, Description: "Is the reply polite or rude?", Scale: Tone, Weight: 2, Gate: 1}
  - {Key: apology, Description: The reply says sorry.}
