# SMM4H 2021 Task 5: posts that self-report a potential case of COVID-19. Scored by the F1 of class 1.
extends: staged
sample: task5
data:
  # The training file has no header.
  task_columns: [[tweet_id, user_id, tweet, label], [tweet_id, user_id, tweet]]
