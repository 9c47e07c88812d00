# SMM4H 2021 Task 6: whose COVID-19 symptoms a post reports. Micro F1 is reported beside macro F1.
extends: staged
sample: task6
metric: macro
data:
  task_labels: [Lit-News_mentions, Nonpersonal_reports, Self_reports]
# The paper skips both on this task.
augment: false
search: false
