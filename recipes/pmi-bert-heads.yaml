# Table 8 of Selvarajah and Nawarathna: four heads over BERT-base.
extends: pmi
folds: 1
select:
  title: Four heads over BERT
  candidates:
    - google-bert/bert-base-uncased:B1
    - google-bert/bert-base-uncased:B2
    - google-bert/bert-base-uncased:B3
    - google-bert/bert-base-uncased:B4

presets:
  quick:
    select:
      title: Four heads over MiniLM
      seeds: 1
      candidates:
        - sentence-transformers/all-MiniLM-L6-v2:B1
        - sentence-transformers/all-MiniLM-L6-v2:B2
        - sentence-transformers/all-MiniLM-L6-v2:B3
        - sentence-transformers/all-MiniLM-L6-v2:B4
    step_limit: 60
  cpu:
    seeds: 1
    fewest_epochs: 1
    r_drop: 0
  paper:
    # The paper gives no settings for these models, and Table 5's rate is too high for BERT.
    training: {learning_rate: 2e-5, num_train_epochs: 10, layer_decay: 1}
