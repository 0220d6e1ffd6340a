# yaml-language-server: $schema=rubric.schema.json
Name: Support reply
Instructions: Judge the reply, not the customer's message. The reference gives the shop's policy.
PassThreshold: 0.7
Criteria:
  - Key: accuracy
    Description: States the refund policy correctly.
    Scale: MeetsPartialMiss
    Weight: 2
    Gate: 0.5 # a Miss here fails the subject, whatever its score
    Anchors:
      Miss: Contradicts the policy, or does not give it.
      Partial: Gives the policy but not its deadline.
      Meets: Gives the policy and its deadline.
  - Key: tone # with no Scale, the answer is Met or Not met
    Description: Is courteous.
  - Key: mentions-password
    Description: Brings up the customer's password.
    Weight: -2 # a penalty
    Rule: {Pattern: "(?i)password"} # answered by this test, not by the model
