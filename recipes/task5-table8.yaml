# The setting that won the search for Task 5 (Aji et al., Table 8), on cleaned and oversampled posts.
sample: task5
data:
  task_columns: [[tweet_id, user_id, tweet, label], [tweet_id, user_id, tweet]]
candidates: [digitalepidemiologylab/covid-twitter-bert]
training:
  per_device_train_batch_size: 19
  learning_rate: 5.21e-5
  optim: adabelief
  adam_epsilon: 5.10e-9
  weight_decay: 0.000421
  num_train_epochs: 3
  warmup_steps: 0
  layer_decay: 1
balance: oversample
ensemble: false
