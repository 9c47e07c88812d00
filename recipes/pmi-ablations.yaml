# Table 7 of Selvarajah and Nawarathna: the CNN-BiGRU with each part taken out in turn.
extends: pmi
folds: 1
select:
  title: The CNN-BiGRU with each part taken out
  candidates:
    - attentive-cnn-bigru:M1
    - attentive-cnn-bigru:M2
    - attentive-cnn-bigru:M3
    - attentive-cnn-bigru:M4
    - attentive-cnn-bigru:M5
    - attentive-cnn-bigru:M6
    - attentive-cnn-bigru:M7
    - attentive-cnn-bigru:M8
    - attentive-cnn-bigru:M9

presets:
  quick:
    seeds: 1
