# SMM4H 2021 Task 1a: posts that mention an adverse drug effect. Scored by the F1 of ADE.
extends: staged
sample: task1a
data:
  task_labels: [ADE, NoADE]
# The paper found no gain from it on this task.
augment: false
