# Selvarajah and Nawarathna (2022): posts that report taking a medicine. Trains the attentive CNN-BiGRU, M1.
sample: pmi
data:
  # The intake corpus has no header.
  task_columns: [[tweet_id, screen_name, intake_class, tweet]]
cleaning: pmi
balance: weights
select: {candidates: [attentive-cnn-bigru], seeds: 5, report_test: true}

presets:
  quick:
    step_limit: 150
  cpu:
    folds: 3
    seeds: 2
    # On held-out posts the small model does better with R-Drop and a moved threshold than with class weights.
    balance: none
    r_drop: 1
  gpu:
    folds: 5
    cnn_bigru: &table5 {vectors: glove, vocabulary_size: 200000, word_size: 200, char_size: 100, filters: 200, hidden_size: 256}
  paper:
    cnn_bigru: *table5
    training:
      per_device_train_batch_size: 10
      num_train_epochs: 30
      learning_rate: 1e-4
      lr_scheduler_type: constant
      warmup_steps: 0
      patience: 3
    ensemble: {calibrate: false}
