Name: live-replies
Rubric: Live reply
Monitor:
  SampleRate: 0.5
  DailyBudgetUSD: 0.2
  ReviewRate: 0.1
  ReviewDoubtful: true
  Drift: true
