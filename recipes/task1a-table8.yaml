# The setting that won the search for Task 1a (Aji et al., Table 8), on cleaned posts.
sample: task1a
data:
  task_labels: [ADE, NoADE]
candidates: [vinai/bertweet-covid19-base-cased]
training:
  per_device_train_batch_size: 11
  learning_rate: 1.55e-5
  optim: adamw
  adam_epsilon: 2.08e-9
  weight_decay: 0.002085
  num_train_epochs: 3
  warmup_steps: 0
  layer_decay: 1
ensemble: false
