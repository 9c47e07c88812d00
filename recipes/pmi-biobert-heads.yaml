# Table 9 of Selvarajah and Nawarathna: the same four heads over BioBERT, BB1 to BB4.
extends: pmi-bert-heads
select:
  title: Four heads over BioBERT
  candidates:
    - dmis-lab/biobert-v1.1:B1
    - dmis-lab/biobert-v1.1:B2
    - dmis-lab/biobert-v1.1:B3
    - dmis-lab/biobert-v1.1:B4
