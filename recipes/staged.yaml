# The five stages of Aji et al. (2021) and the presets that the three tasks share. It suits any labelled posts.
clean: true
augment: true
search: true

presets:
  quick:
    training: {num_train_epochs: 6, step_limit: 80, max_length: 64}
    candidates: [sentence-transformers/all-MiniLM-L6-v2, intfloat/e5-small-v2, linear]
    select: {multilingual: &small sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    search: {trials: 5, batch_sizes: [12, 20], learning_rates: null}
  cpu:
    folds: 3
    training: {fewest_epochs: 2, step_limit: 1200, freeze: 0.34, skip_easy: 0.1}
    # The small encoder costs little, errs differently, and is stopped after one fold where it is far behind.
    candidates: [FacebookAI/roberta-base, sentence-transformers/all-MiniLM-L6-v2, linear]
    select: {multilingual: FacebookAI/xlm-roberta-base, larger: FacebookAI/roberta-large}
    # The folds get the time of these stages, whose gains are within noise. Changing a stage's setting turns it on.
    clean: false
    augment: {enabled: false, same_steps: true}
    scout: {model: sentence-transformers/all-MiniLM-L6-v2, multilingual: *small, rows: 2000}
    # Each trial is also a member for the ensemble, so none is stopped early.
    search: {enabled: false, trials: 2, batch_sizes: [14, 20], learning_rates: null, optimizers: [adamw], prune: false}
  gpu:
    folds: 5
    candidates:
      - google-bert/bert-base-uncased
      - dmis-lab/biobert-v1.1
      - vinai/bertweet-base
      - vinai/bertweet-covid19-base-cased
      - digitalepidemiologylab/covid-twitter-bert-v2
      - vinai/bertweet-large
      - cardiffnlp/twitter-roberta-large-2022-154m
      - linear
    select: {multilingual: FacebookAI/xlm-roberta-base}
    augment: &german {forward: Helsinki-NLP/opus-mt-en-de, backward: Helsinki-NLP/opus-mt-de-en}
    search: {trials: 30, models: [selected, digitalepidemiologylab/covid-twitter-bert-v2]}
  paper:
    judge: f1
    raw_first: true
    training: {num_train_epochs: 3, learning_rate: 5e-5, warmup_steps: 0, layer_decay: 1}
    candidates:
      - google-bert/bert-base-uncased
      - google-bert/bert-large-uncased
      - emilyalsentzer/Bio_ClinicalBERT
      - vinai/bertweet-base
      - vinai/bertweet-covid19-base-uncased
    augment: *german
    search:
      trials: 100
      prune: false
      models: [selected, vinai/bertweet-covid19-base-cased, digitalepidemiologylab/covid-twitter-bert]
    ensemble: {method: power-set, pool: search, calibrate: false}
