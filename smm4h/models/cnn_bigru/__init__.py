"""The attentive CNN-BiGRU of Selvarajah and Nawarathna (doi:10.3897/jucs.84130)."""
