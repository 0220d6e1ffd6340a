Name: RAG answer
PassThreshold: 0.8
Criteria:
  - Key: grounded
    Description: Every claim in the answer is stated in the passages, or follows from them.
    Guidance: A claim that the passages contradict, or say nothing of, is not grounded, even if it may be true.
    Weight: 3
    Gate: 1
  - Key: answers
    Description: It answers the question, or says that the passages do not hold the answer.
    Weight: 2
